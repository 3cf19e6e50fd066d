package operator

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/host"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/services/gateway/access"
)

// Page holds the flags of the review page.
type Page struct {
	address, publicURL   string
	lifetime             time.Duration
	clientID, secretFile string
	scopes               []string
}

// Define adds the flags.
func (p *Page) Define(flags *pflag.FlagSet) {
	flags.StringVar(&p.address, "http", "", "an `address` for the review page, such as 127.0.0.1:7480")
	flags.StringVar(&p.publicURL, "public-url", "", "the review page's `URL` as browsers reach it (default: that of --http)")
	flags.DurationVar(&p.lifetime, "session-lifetime", access.DefaultSessionLifetime,
		"how long a browser stays signed in, unless its token ends sooner")
	flags.StringVar(&p.clientID, "oidc-client-id", "", "the `id` of the review page at the OpenID Connect provider, to sign in there")
	flags.StringVar(&p.secretFile, "oidc-client-secret-file", "", "a `file` with that client's secret (default: it is a public client)")
	flags.StringSliceVar(&p.scopes, "oidc-scope", []string{"profile", "email"}, "a `scope` that the page asks for, besides openid")
}

// Read checks the flags, and reads the file that they name. The configuration must have its issuer already.
func (p *Page) Read(config *host.Config) (err error) {
	if p.lifetime < time.Second || p.lifetime > bus.MaxSessionAge {
		return errors.New("--session-lifetime must be between 1s and 720h")
	}
	config.HTTP = p.address
	config.Gateway.SessionLifetime = p.lifetime
	if p.publicURL != "" {
		config.Gateway.PageURL, err = parsePublicURL(p.publicURL)
		if err != nil {
			return err
		}
	}
	return p.readClient(config.Gateway.Issuer)
}

// parsePublicURL spells an address as a browser does in the Origin header.
func parsePublicURL(text string) (*url.URL, error) {
	given, err := url.Parse(text)
	if err != nil {
		return nil, errPublicURL
	}
	defaultPort, isWeb := map[string]string{"http": ":80", "https": ":443"}[given.Scheme]
	hasMore := given.User != nil || strings.Trim(given.Path, "/") != "" || given.RawQuery != "" || given.Fragment != ""
	if !isWeb || given.Hostname() == "" || hasMore {
		return nil, errPublicURL
	}
	return &url.URL{Scheme: given.Scheme, Host: strings.TrimSuffix(strings.ToLower(given.Host), defaultPort)}, nil
}

var errPublicURL = errors.New("--public-url must be a scheme and a host with no path, such as https://greenlight.example.com")

func (p *Page) readClient(issuer *access.Issuer) (err error) {
	if p.clientID == "" && p.secretFile == "" {
		return nil
	}
	if issuer == nil || p.clientID == "" {
		return errors.New("to sign in by OIDC, the review page needs --oidc-client-id, --oidc-issuer and --oidc-audience")
	}
	scopes := strings.Fields(strings.Join(p.scopes, " "))
	issuer.Client = access.Client{ID: p.clientID, Scopes: slices.DeleteFunc(scopes, func(scope string) bool { return scope == "openid" })}
	if p.secretFile == "" {
		return nil
	}
	issuer.Client.Secret, err = option.ReadToken(p.secretFile)
	if err != nil {
		return fmt.Errorf("--oidc-client-secret-file: %w", err)
	}
	return nil
}
