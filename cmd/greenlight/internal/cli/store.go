package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/host"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/runs"
)

// natsFlags are those of the commands that reach the store themselves.
type natsFlags struct {
	url, credentials string
	tls              tlsFlags
	replicas         int
}

func (n *natsFlags) define(flags *pflag.FlagSet) {
	flags.StringVar(&n.url, "nats", "", "the `URL` of a NATS server with JetStream, or several with commas (default: embed one)")
	flags.StringVar(&n.credentials, "nats-creds", "", "a `file` with [USER:]PASSWORD, or a NATS .creds file; the default user is the service's name")
	flags.StringVar(&n.tls.ca, "nats-ca", "", "a `file` of the authorities that vouch for NATS")
	flags.StringVar(&n.tls.cert, "nats-cert", "", "a `file` with a certificate to show NATS")
	flags.StringVar(&n.tls.key, "nats-key", "", "a `file` with that certificate's key")
	flags.IntVar(&n.replicas, "replicas", 1, "copies of each stream, when it is first made on a NATS cluster")
}

func (n *natsFlags) read(service string) (host.NATS, error) {
	store := host.NATS{URL: n.url, Replicas: n.replicas}
	if n.url == "" && (n.credentials != "" || n.tls != tlsFlags{} || n.replicas != 1) {
		return store, errors.New("--replicas and the flags that start with --nats- need --nats URL")
	}
	if n.tls != (tlsFlags{}) {
		config, err := n.tls.config()
		if err != nil {
			return store, fmt.Errorf("TLS for NATS: %w", err)
		}
		store.Options = append(store.Options, nats.Secure(config))
	}
	if n.credentials == "" {
		return store, nil
	}
	text, err := readSecret(n.credentials)
	switch user, password, isPair := strings.Cut(strings.TrimSpace(string(text)), ":"); {
	case err != nil:
		return store, fmt.Errorf("--nats-creds: %w", err)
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

func oneFile(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return errors.New("give the name of one file")
	}
	return nil
}

func (a *app) backupCommand() *cobra.Command {
	command := &cobra.Command{Use: "backup FILE", Short: "Save all runs and tokens in a new file, while they go on", Args: oneFile}
	command.PreRunE = func(*cobra.Command, []string) error {
		if dir, err := a.folder(); a.server == "" && (err != nil || !host.InUse(dir)) {
			return cmp.Or(err, fmt.Errorf("nothing is stored in %s; give the server's --data-dir, or --server", dir))
		}
		return nil
	}
	command.RunE = a.withClient(func(ctx context.Context, c *client, args []string) error {
		if _, err := os.Lstat(args[0]); err == nil {
			return fmt.Errorf("%s exists, and is never overwritten; give another name", args[0])
		}
		draft, err := os.CreateTemp(filepath.Dir(args[0]), filepath.Base(args[0])+".part-")
		if err != nil {
			return err
		}
		defer os.Remove(draft.Name())
		defer draft.Close()
		stream, err := c.Backup(ctx, &pb.BackupRequest{})
		if err == nil {
			err = copyStream(draft, stream.Recv)
		}
		if err := cmp.Or(err, draft.Sync()); err != nil {
			return err
		}
		n, err := bus.CountRuns(draft)
		if err == nil {
			err = os.Rename(draft.Name(), args[0])
		}
		if err != nil {
			return err
		}
		return a.report("Saved "+runs.Count(n, "run")+" in "+runs.Line(args[0])+". It holds their source code; keep it private.", map[string]any{"file": args[0], "runs": n})
	})
	return command
}

func (a *app) restoreCommand() *cobra.Command {
	var store natsFlags
	command := &cobra.Command{Use: "restore FILE", Short: "Fill a new data folder, or an empty NATS, from a backup", Args: oneFile}
	command.RunE = func(command *cobra.Command, args []string) error {
		if a.server != "" {
			return errors.New("a restore needs the store itself, with no gateway running; give --data-dir or --nats in place of --server")
		}
		config, err := a.hostConfig(bus.Gateway)
		if err == nil {
			config.NATS, err = store.read(bus.Gateway)
		}
		if err != nil {
			return err
		}
		file, err := os.Open(args[0])
		if err != nil {
			return err
		}
		defer file.Close()
		n, err := host.Restore(command.Context(), config, file)
		if err != nil {
			return err
		}
		return a.report("Restored "+runs.Count(n, "run")+".", map[string]any{"runs": n})
	}
	store.define(command.Flags())
	return command
}

// report tells of something that was done, to a person and with --json to a script.
func (a *app) report(text string, fields map[string]any) error {
	if a.stderr.Print(text); a.json {
		return json.NewEncoder(os.Stdout).Encode(fields)
	}
	return nil
}
