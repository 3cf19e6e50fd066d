package cli

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

const defaultModel = "gpt-5"

// settings are the flags that more than one command has.
type settings struct {
	json                       bool
	server, tokenFile, dataDir string
	sandbox, model             string
	tls                        tlsFlags

	operator
}

func (s *settings) clientFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&s.json, "json", false, "print the result as JSON on stdout")
	flags.StringVar(&s.server, "server", "", "a gateway's `address`: HOST:PORT, or https://HOST for TLS (default: work on this machine)")
	flags.StringVar(&s.tokenFile, "token-file", "", "a `file` with your token, in place of GREENLIGHT_TOKEN")
	flags.StringVar(&s.tls.ca, "tls-ca", "", "a `file` of the authorities that vouch for the gateway (default: the system's)")
	flags.StringVar(&s.tls.cert, "tls-cert", "", "a `file` with this side's certificate: a client's for mutual TLS, or for serve the gateway's")
	flags.StringVar(&s.tls.key, "tls-key", "", "a `file` with that certificate's key")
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
	return filepath.Abs(filepath.Join(cmp.Or(os.Getenv("XDG_DATA_HOME"), filepath.Join(home, ".local", "share")), "greenlight"))
}

// backend is the sandbox that was asked for, if any.
func (s *settings) backend() pb.Sandbox {
	return pb.Sandbox(pb.Sandbox_value["SANDBOX_"+strings.ToUpper(s.sandbox)])
}

var autoApprovals = []string{"none", "plan", "safe", "all"}

func autoApprove(word string) pb.AutoApprove {
	return pb.AutoApprove(pb.AutoApprove_value["AUTO_APPROVE_"+strings.ToUpper(word)])
}
