package app

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/host"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/operator"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// Settings are the flags that more than one command has.
type Settings struct {
	JSON                       bool
	Server, TokenFile, DataDir string
	Sandbox                    string
	TLS                        option.TLS

	Hosting *operator.Flags
}

// ClientFlags defines the flags that every command has.
func (s *Settings) ClientFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&s.JSON, "json", false, "print the result as JSON on stdout")
	flags.StringVar(&s.Server, "server", "", "a gateway's `address`: HOST:PORT, or https://HOST for TLS (default: work on this machine)")
	flags.StringVar(&s.TokenFile, "token-file", "", "a `file` with your token, in place of GREENLIGHT_TOKEN")
	flags.StringVar(&s.TLS.CA, "tls-ca", "", "a `file` of the authorities that vouch for the gateway (default: the system's)")
	flags.StringVar(&s.TLS.Cert, "tls-cert", "",
		"a `file` with this side's certificate: a client's for mutual TLS, or for serve the gateway's")
	flags.StringVar(&s.TLS.Key, "tls-key", "", "a `file` with that certificate's key")
	flags.StringVar(&s.DataDir, "data-dir", "", "the `folder` where runs are stored (default ~/.local/share/greenlight)")
}

// Folder is the data folder, as an absolute path.
func (s *Settings) Folder() (string, error) {
	if s.DataDir != "" {
		return filepath.Abs(s.DataDir)
	}
	home, err := os.UserHomeDir()
	if err != nil && os.Getenv("XDG_DATA_HOME") == "" {
		return "", errors.New("HOME is not set, so there is no default place for runs; give --data-dir")
	}
	dataHome := cmp.Or(os.Getenv("XDG_DATA_HOME"), filepath.Join(home, ".local", "share"))
	return filepath.Abs(filepath.Join(dataHome, "greenlight"))
}

// Backend is the sandbox that was asked for, if any.
func (s *Settings) Backend() pb.Sandbox {
	return pb.Sandbox(pb.Sandbox_value["SANDBOX_"+strings.ToUpper(s.Sandbox)])
}

// HostFlags gives a command the operator's flags.
func (s *Settings) HostFlags(into *pflag.FlagSet, hidden bool) {
	if into.Lookup("sandbox") == nil {
		into.Var(option.Choice(&s.Sandbox, "docker", "kubernetes", "local"), "sandbox",
			"the back end that runs commands; local isolates nothing (default docker)")
		into.Lookup("sandbox").Hidden = hidden
	}
	s.Hosting.AddTo(into, hidden)
}

// HostConfig is what the flags say of hosting these services in this process.
func (s *Settings) HostConfig(services ...string) (host.Config, error) {
	config, err := s.Hosting.Config(s.Backend(), services...)
	if err != nil {
		return config, err
	}
	config.DataDir, err = s.Folder()
	return config, err
}

// CheckStored keeps a command that only reads from creating an installation.
func (s *Settings) CheckStored() error {
	if s.Server != "" {
		return nil
	}
	dir, err := s.Folder()
	if err == nil && host.InUse(dir) {
		return nil
	}
	return fmt.Errorf("nothing is stored in %s", cmp.Or(dir, "the data folder"))
}

// TokenName is the file in the data folder that holds the operator's token.
const TokenName = "token"

// Token is the one that the user gave, if any.
func (s *Settings) Token() (string, error) {
	if s.TokenFile != "" {
		return option.ReadToken(s.TokenFile)
	}
	return strings.TrimSpace(os.Getenv("GREENLIGHT_TOKEN")), nil
}
