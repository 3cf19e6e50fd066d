package forge

import (
	"context"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/google/go-github/v93/github"
)

const (
	// An installation's token lasts an hour. It is replaced while it has tokenMargin left, so that none ends in the middle of a push.
	tokenMargin = 15 * time.Minute
	// absenceTime is how long it is remembered that an app is not installed on a repository.
	absenceTime = time.Minute
)

// An App is a GitHub App. It gets a token for each repository on which it is installed.
type App struct {
	id     string
	signer jose.Signer

	mu     sync.Mutex
	grants map[string]grant
}

// A grant is what GitHub last gave for a repository. token is nil if the app is not installed there.
type grant struct {
	token   *github.InstallationToken
	renewAt time.Time
}

// NewApp takes an app's id or client id, and the private key as GitHub gives it.
func NewApp(id string, keyFile []byte) (*App, error) {
	block, _ := pem.Decode(keyFile)
	if block == nil {
		return nil, errors.New("the file holds no private key in PEM form")
	}
	var key any
	key, err := x509.ParsePKCS1PrivateKey(block.Bytes)
	if block.Type == "PRIVATE KEY" {
		key, err = x509.ParsePKCS8PrivateKey(block.Bytes)
	}
	if _, isRSA := key.(*rsa.PrivateKey); err != nil || !isRSA {
		return nil, errors.New("the file holds no RSA private key, such as the app's settings generate")
	}
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.RS256, Key: key}, new(jose.SignerOptions).WithType("JWT"))
	return &App{id: id, signer: signer, grants: map[string]grant{}}, err
}

// client calls as the app itself.
func (a *App) client(p Project) (*github.Client, error) {
	return gitHubClient(p, p.httpClientWith(p.gitHubAPI(), func(request *http.Request) error {
		// GitHub takes none that lasts over ten minutes, and its clock may differ.
		now := time.Now()
		claims := jwt.Claims{
			Issuer:   a.id,
			IssuedAt: jwt.NewNumericDate(now.Add(-time.Minute)),
			Expiry:   jwt.NewNumericDate(now.Add(5 * time.Minute)),
		}
		signed, err := jwt.Signed(a.signer).Claims(claims).Serialize()
		request.Header.Set("Authorization", "Bearer "+signed)
		return err
	}))
}

// errNotInstalled means that an app has no access to a repository.
var errNotInstalled = errors.New("the GitHub App is not installed")

// installation gives the app's token for a project, with the rights that it has. It is nil where the host's own token serves.
func (p Project) installation(ctx context.Context) (*github.InstallationToken, error) {
	if p.App == nil {
		return nil, nil
	}
	p.App.mu.Lock()
	granted := p.App.grants[p.Path]
	p.App.mu.Unlock()
	if time.Now().After(granted.renewAt) {
		var err error
		granted, err = p.App.renew(ctx, p)
		if err != nil {
			return nil, fmt.Errorf("sign in as the GitHub App %s: %w", p.App.id, err)
		}
		p.App.mu.Lock()
		p.App.grants[p.Path] = granted
		p.App.mu.Unlock()
	}
	if granted.token == nil && p.givenToken() == "" {
		return nil, fmt.Errorf("%w on %s", errNotInstalled, p.Path)
	}
	return granted.token, nil
}

func (a *App) renew(ctx context.Context, p Project) (grant, error) {
	client, err := a.client(p)
	if err != nil {
		return grant{}, err
	}
	installed, _, err := client.Apps.GetRepositoryInstallation(ctx, p.owner(), p.name())
	if IsGone(err) {
		return grant{renewAt: time.Now().Add(absenceTime)}, nil
	}
	if err != nil {
		return grant{}, err
	}
	token, _, err := client.Apps.CreateInstallationToken(ctx, installed.GetID(), nil)
	return grant{token: token, renewAt: token.GetExpiresAt().Add(-tokenMargin)}, err
}

// secrets are the tokens that it holds.
func (a *App) secrets() (all []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, granted := range a.grants {
		all = append(all, granted.token.GetToken())
	}
	return all
}
