package cli

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/host"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/services/gateway"
)

func (a *app) serveCommand() *cobra.Command {
	var listen, nats, webhook, webhookSecret string
	var replicas int
	command := &cobra.Command{
		Use: "serve [all|gateway|planner|executor|verifier]", Short: "Run the services until stopped",
		ValidArgs: append([]string{"all"}, host.All...), Args: cobra.MatchAll(cobra.MaximumNArgs(1), cobra.OnlyValidArgs),
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		config, err := a.hostConfig()
		if err != nil {
			return err
		}
		config.Services, config.NATS, config.Replicas, config.Listen = host.All, nats, replicas, listen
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
	command.Flags().StringVar(&nats, "nats", "", "the `URL` of a NATS server with JetStream (default: embed one)")
	command.Flags().IntVar(&replicas, "replicas", 1, "copies of each stream, when it is first made on a NATS cluster")
	command.Flags().StringVar(&webhook, "webhook", "", "a `URL` to call when a run waits or has ended")
	command.Flags().StringVar(&webhookSecret, "webhook-secret-file", "", "a `file` with the secret that signs those calls")
	return command
}

// completeServer checks that the services have what they need, and adds the log and the token.
func (a *app) completeServer(config *host.Config) (err error) {
	runs := func(service string) bool { return slices.Contains(config.Services, service) }
	if config.NATS == "" && len(config.Services) == 1 {
		return fmt.Errorf("on its own, the %s needs --nats URL to reach the other services; `greenlight serve` runs all four", config.Services[0])
	}
	if runs(queue.Planner) || runs(queue.Executor) || runs(queue.Verifier) {
		if err := config.Endpoint.Check(); err != nil {
			return err
		}
	}
	if config.Log = slog.New(slog.NewTextHandler(os.Stderr, nil)); a.json {
		config.Log = slog.New(slog.NewJSONHandler(os.Stderr, nil))
	}
	config.Gateway.Model = cmp.Or(a.model, defaultModel)
	if config.Token, err = a.token(); err != nil || config.Token != "" || !runs(queue.Gateway) {
		return err
	}
	name := filepath.Join(config.DataDir, tokenName)
	if config.Token, err = readToken(name); errors.Is(err, fs.ErrNotExist) {
		config.Token = rand.Text()
		err = cmp.Or(host.MakeFolder(config.DataDir), os.WriteFile(name, []byte(config.Token+"\n"), 0o600))
	}
	if err == nil {
		config.Log.Info("callers over TCP need the token", "file", name)
	}
	return err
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
