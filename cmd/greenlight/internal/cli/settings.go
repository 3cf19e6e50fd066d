package cli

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

// settings are the flags that more than one command has.
type settings struct {
	json                       bool
	server, tokenFile, dataDir string
	sandbox, model             string
	tls                        option.TLS

	hosting *operator.Flags
}

func (s *settings) clientFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&s.json, "json", false, "print the result as JSON on stdout")
	flags.StringVar(&s.server, "server", "", "a gateway's `address`: HOST:PORT, or https://HOST for TLS (default: work on this machine)")
	flags.StringVar(&s.tokenFile, "token-file", "", "a `file` with your token, in place of GREENLIGHT_TOKEN")
	flags.StringVar(&s.tls.CA, "tls-ca", "", "a `file` of the authorities that vouch for the gateway (default: the system's)")
	flags.StringVar(&s.tls.Cert, "tls-cert", "",
		"a `file` with this side's certificate: a client's for mutual TLS, or for serve the gateway's")
	flags.StringVar(&s.tls.Key, "tls-key", "", "a `file` with that certificate's key")
	flags.StringVar(&s.dataDir, "data-dir", "", "the `folder` where runs are stored (default ~/.local/share/greenlight)")
}

func (s *settings) folder() (string, error) {
	if s.dataDir != "" {
		return filepath.Abs(s.dataDir)
	}
	home, err := os.UserHomeDir()
	if err != nil && os.Getenv("XDG_DATA_HOME") == "" {
		return "", errors.New("HOME is not set, so there is no default place for runs; give --data-dir")
	}
	dataHome := cmp.Or(os.Getenv("XDG_DATA_HOME"), filepath.Join(home, ".local", "share"))
	return filepath.Abs(filepath.Join(dataHome, "greenlight"))
}

// backend is the sandbox that was asked for, if any.
func (s *settings) backend() pb.Sandbox {
	return pb.Sandbox(pb.Sandbox_value["SANDBOX_"+strings.ToUpper(s.sandbox)])
}

// hostFlags gives a command the operator's flags.
func (s *settings) hostFlags(into *pflag.FlagSet, hidden bool) {
	if into.Lookup("sandbox") == nil {
		into.Var(option.Choice(&s.sandbox, "docker", "local"), "sandbox",
			"the back end that runs commands; local isolates nothing (default docker)")
		into.Lookup("sandbox").Hidden = hidden
	}
	s.hosting.AddTo(into, hidden)
}

func (s *settings) hostConfig(services ...string) (host.Config, error) {
	config, err := s.hosting.Config(s.backend(), services...)
	if err != nil {
		return config, err
	}
	config.DataDir, err = s.folder()
	return config, err
}

// checkStored keeps a command that only reads from creating an installation.
func (s *settings) checkStored() error {
	dir, err := s.folder()
	if s.server != "" || err == nil && host.InUse(dir) {
		return nil
	}
	return fmt.Errorf("nothing is stored in %s", cmp.Or(dir, "the data folder"))
}
