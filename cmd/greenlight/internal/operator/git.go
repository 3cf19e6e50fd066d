package operator

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"buf.build/go/protovalidate"
	"github.com/spf13/pflag"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/host"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/services/gateway"
)

// gitFlags say how a gateway reaches git hosts, and who makes its commits.
type gitFlags struct {
	// GitTimeout is how long a git host has to answer, to a gateway or to this command.
	GitTimeout time.Duration

	gitTokens, forges, apps []string
	committer, signKey      string
}

func (g *gitFlags) define(flags *pflag.FlagSet) {
	flags.StringSliceVar(&g.gitTokens, "git-token", nil, "`HOST=FILE`: the token for fetching from, and pushing to, a git host")
	flags.StringSliceVar(&g.apps, "github-app", nil, "`HOST=ID:FILE`: a GitHub App's id and private key, in place of a token")
	flags.StringSliceVar(&g.forges, "forge", nil, "`HOST=KIND`: a host is github, gitlab or gitea, for --pr and --forge-repo")
	flags.DurationVar(&g.GitTimeout, "git-timeout", gateway.DefaultGitTimeout, "how long a git host or a forge has to answer")
	flags.StringVar(&g.committer, "committer", "", "who makes every commit, as `'Name <address>'` (default: its author)")
	flags.StringVar(&g.signKey, "sign-key", "", "a `file` with the committer's SSH key, which signs every commit")
}

func (g *gitFlags) readGitHosts(config *host.Config) error {
	if g.GitTimeout <= 0 {
		return errors.New("--git-timeout must be a time above 0, such as 2m")
	}
	config.Gateway.GitTimeout = g.GitTimeout
	config.Gateway.Hosts = gateway.PublicHosts()
	for _, text := range g.gitTokens {
		address, file, _ := strings.Cut(text, "=")
		at, err := config.Gateway.Hosts.At(address)
		if err == nil {
			at.TokenFile, err = option.RotatingToken(file)
		}
		if errors.Is(err, fs.ErrNotExist) { // not named: it may be the token itself
			return errors.New("--git-token: there is no such file; give HOST=FILE, with the token in the file")
		}
		if err != nil {
			return fmt.Errorf("--git-token: %w", err)
		}
	}
	for _, text := range g.forges {
		address, kind, _ := strings.Cut(text, "=")
		at, err := config.Gateway.Hosts.At(address)
		if err == nil {
			err = option.Choice(&at.Kind, gateway.GitHub, gateway.GitLab, gateway.Gitea).Set(kind)
		}
		if err != nil {
			return fmt.Errorf("--forge %s: %w", text, err)
		}
	}
	for _, text := range g.apps {
		if err := readApp(config.Gateway.Hosts, text); err != nil {
			return fmt.Errorf("--github-app: %w", err)
		}
	}
	return nil
}

func readApp(hosts gateway.Hosts, text string) error {
	address, rest, _ := strings.Cut(text, "=")
	id, file, _ := strings.Cut(rest, ":")
	if id == "" || file == "" {
		return errors.New("give HOST=ID:FILE, such as github.com=123456:app.pem")
	}
	at, err := hosts.At(address)
	if err != nil {
		return err
	}
	key, err := option.ReadSecret(file)
	if err != nil {
		return err
	}
	at.Kind = gateway.GitHub
	at.App, err = gateway.NewGitHubApp(id, key)
	return err
}

func (g *gitFlags) readIdentity(config *host.Config) (err error) {
	identity := &config.Gateway.Identity
	identity.Committer = g.committer
	if g.committer != "" && protovalidate.Validate(&pb.RunSpec{Task: "any", Author: g.committer}) != nil {
		return errors.New("--committer must be a name and an address, as in: Build Bot <bot@example.com>")
	}
	switch {
	case g.signKey == "":
		return nil
	case g.committer == "":
		return errors.New("--sign-key needs --committer, with an address of the forge's account that has the key")
	}
	identity.Key, err = filepath.Abs(g.signKey)
	if err == nil {
		err = identity.Check(context.Background())
	}
	if err != nil {
		return fmt.Errorf("--sign-key cannot sign; %w", err)
	}
	return nil
}
