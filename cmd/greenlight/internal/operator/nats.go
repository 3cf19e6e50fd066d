package operator

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/spf13/pflag"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/host"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
)

// NATS holds the flags of the commands that reach the store themselves.
type NATS struct {
	url, credentials string
	tls              option.TLS
	replicas         int
}

// Define adds the flags.
func (n *NATS) Define(flags *pflag.FlagSet) {
	flags.StringVar(&n.url, "nats", "", "the `URL` of a NATS server with JetStream, or several with commas (default: embed one)")
	flags.StringVar(&n.credentials, "nats-creds", "",
		"a `file` with [USER:]PASSWORD, or a NATS .creds file; the default user is the service's name")
	flags.StringVar(&n.tls.CA, "nats-ca", "", "a `file` of the authorities that vouch for NATS")
	flags.StringVar(&n.tls.Cert, "nats-cert", "", "a `file` with a certificate to show NATS")
	flags.StringVar(&n.tls.Key, "nats-key", "", "a `file` with that certificate's key")
	flags.IntVar(&n.replicas, "nats-replicas", 1, "the `number` of copies of each stream, when it is first made on a NATS cluster")
}

// Read checks the flags, and reads the files that they name.
func (n *NATS) Read(service string) (host.NATS, error) {
	store := host.NATS{URL: n.url, Replicas: n.replicas}
	if n.url == "" && (n.credentials != "" || n.tls != option.TLS{} || n.replicas != 1) {
		return store, errors.New("the flags that start with --nats- need --nats URL")
	}
	if n.tls != (option.TLS{}) {
		config, err := n.tls.Config()
		if err != nil {
			return store, fmt.Errorf("TLS for NATS: %w", err)
		}
		store.Options = append(store.Options, nats.Secure(config))
	}
	if n.credentials == "" {
		return store, nil
	}
	text, err := option.ReadSecret(n.credentials)
	if err != nil {
		return store, fmt.Errorf("--nats-creds: %w", err)
	}
	user, password, isPair := strings.Cut(strings.TrimSpace(string(text)), ":")
	switch {
	case bytes.Contains(text, []byte("BEGIN NATS USER JWT")):
		store.Options = append(store.Options, nats.UserCredentialBytes(text))
	case isPair && !strings.Contains(password, "\n"):
		store.Options = append(store.Options, nats.UserInfo(strings.TrimSpace(user), strings.TrimSpace(password)))
	case !isPair && user != "" && !strings.ContainsAny(user, " \n"):
		store.Options = append(store.Options, nats.UserInfo(service, user))
	default:
		return store, fmt.Errorf("--nats-creds: %s must hold one line, [USER:]PASSWORD, or be a NATS .creds file", n.credentials)
	}
	return store, nil
}
