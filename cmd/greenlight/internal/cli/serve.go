package cli

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/host"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/services/gateway"
	"github.com/greenlight/greenlight/services/gateway/access"
)

func (a *app) serveCommand() *cobra.Command {
	var (
		listen, webhook, webhookSecret string
		lease                          time.Duration
		store                          natsFlags
		door                           doorFlags
	)
	command := &cobra.Command{
		Use: "serve [all|gateway|planner|executor|verifier]", Short: "Run the services until stopped",
		ValidArgs: append([]string{"all"}, bus.Services...), Args: cobra.MatchAll(cobra.MaximumNArgs(1), cobra.OnlyValidArgs),
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		config, err := a.hostConfig()
		if err != nil {
			return err
		}
		config.Services, config.Listen, config.Gateway.Lease = bus.Services, listen, lease
		if config.NATS, err = store.read(); err != nil || lease < time.Second {
			return cmp.Or(err, errors.New("--lease must be at least 1s"))
		}
		if err := door.read(&config, a.tls); err != nil {
			return err
		}
		if len(args) > 0 && args[0] != "all" {
			config.Services = args
		}
		if config.Gateway.Webhook, err = readWebhook(webhook, webhookSecret); err != nil {
			return err
		}
		if err := a.completeServer(&config); err != nil {
			return err
		}
		h, err := host.Start(command.Context(), config)
		if err != nil {
			return err
		}
		about := []any{"services", strings.Join(config.Services, ",")}
		if h.Address != nil {
			about = append(about, "address", h.Address.String())
			if at, _ := h.Address.(*net.TCPAddr); config.TLS == nil && !at.IP.IsLoopback() {
				config.Log.Warn("tokens will cross the network in clear; give --tls-cert and --tls-key, unless a proxy adds TLS")
			}
		}
		config.Log.Info("ready", about...)
		select {
		case <-command.Context().Done():
		case <-h.Failed():
			a.code = exitFailed
		}
		return h.Close()
	}
	command.Flags().StringVar(&listen, "listen", "127.0.0.1:7433", "the gateway's `address`")
	store.define(command.Flags())
	door.define(command.Flags())
	command.Flags().DurationVar(&lease, "lease", queue.DefaultLease, "for a gateway: how long a silent process keeps a job")
	command.Flags().StringVar(&webhook, "webhook", "", "a `URL` to call when a run waits or has ended")
	command.Flags().StringVar(&webhookSecret, "webhook-secret-file", "", "a `file` with the secret that signs those calls")
	return command
}

// completeServer checks that the services have what they need, and adds the log and the token.
func (a *app) completeServer(config *host.Config) (err error) {
	runs := func(service string) bool { return slices.Contains(config.Services, service) }
	if config.NATS.URL == "" && len(config.Services) == 1 {
		return fmt.Errorf("on its own, the %s needs --nats URL to reach the other services; `greenlight serve` runs all four", config.Services[0])
	}
	if runs(bus.Planner) || runs(bus.Executor) || runs(bus.Verifier) {
		if err := config.Endpoint.Check(); err != nil {
			return err
		}
	}
	if config.Log = slog.New(slog.NewTextHandler(os.Stderr, nil)); a.json {
		config.Log = slog.New(slog.NewJSONHandler(os.Stderr, nil))
	}
	config.Gateway.Model = cmp.Or(a.model, defaultModel)
	if runs(bus.Gateway) {
		config.Gateway.OperatorToken, err = a.operatorToken(config)
	}
	return err
}

// operatorToken is the one that was given, or else one that is kept in the data folder, as private as the socket.
func (a *app) operatorToken(config *host.Config) (string, error) {
	// A stored or an OIDC token in the environment is some client's, and must not be promoted.
	if token, err := a.token(); err != nil || token != "" && !access.IsStored(token) && !strings.HasPrefix(token, "eyJ") {
		return token, err
	}
	name := filepath.Join(config.DataDir, tokenName)
	token, err := readToken(name)
	if errors.Is(err, fs.ErrNotExist) {
		token = rand.Text()
		err = cmp.Or(host.MakeFolder(config.DataDir), os.WriteFile(name, []byte(token+"\n"), 0o600))
	}
	if err == nil {
		config.Log.Info("callers over TCP need a token; the operator's is in a file", "file", name)
	}
	return token, err
}

func readWebhook(address, secretFile string) (gateway.Webhook, error) {
	if address == "" {
		return gateway.Webhook{}, nil
	}
	if parsed, err := url.Parse(address); err != nil || parsed.Host == "" || !strings.HasPrefix(parsed.Scheme, "http") || secretFile == "" {
		return gateway.Webhook{}, errors.New("--webhook must be an http or https URL, and needs --webhook-secret-file")
	}
	secret, err := readToken(secretFile)
	hook := gateway.Webhook{URL: address, Key: []byte(secret)}
	if encoded, standard := strings.CutPrefix(secret, "whsec_"); standard {
		hook.Key, err = base64.StdEncoding.DecodeString(encoded)
	}
	if err != nil {
		return hook, fmt.Errorf("--webhook-secret-file: %w", err)
	}
	return hook, nil
}
