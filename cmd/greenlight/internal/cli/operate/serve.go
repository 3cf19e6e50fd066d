// Package operate holds the commands that run and look after an installation.
package operate

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/host"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/operator"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/telemetry"
	"github.com/greenlight/greenlight/services/executor"
	"github.com/greenlight/greenlight/services/gateway/access"
)

// serveFlags are those of `serve` alone.
type serveFlags struct {
	listen, monitor string
	lease           time.Duration
	store           operator.NATS
	access          operator.Access
	page            operator.Page
	webhook         operator.Webhook
	forges          operator.Forges
	model           string
	toldOfToken     sync.Once
}

// ServeCommand makes `greenlight serve`.
func ServeCommand(a *app.App) *cobra.Command {
	var f serveFlags
	command := &cobra.Command{
		Use: "serve [all|gateway|planner|executor|verifier]", Short: "Run the services until stopped",
		ValidArgs: append([]string{"all"}, bus.Services...), Args: cobra.MatchAll(cobra.MaximumNArgs(1), cobra.OnlyValidArgs),
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		service := "all"
		if len(args) > 0 {
			service = args[0]
		}
		return serve(command.Context(), a, &f, service, command.Root().Version)
	}
	flags := command.Flags()
	flags.StringVar(&f.listen, "listen", "127.0.0.1:7433", "the gateway's `address`")
	flags.StringVar(&f.monitor, "monitor", "",
		"an `address` for /metrics, /readyz and /livez; with it, what cannot start stays up, unready, and keeps trying")
	flags.StringVar(&f.model, "model", "", "the `name` of the model for runs that give none (default: one that the endpoint serves)")
	option.Under(flags, "NATS", f.store.Define)
	option.Under(flags, "Access and quotas", f.access.Define)
	option.Under(flags, "Review page", f.page.Define)
	flags.DurationVar(&f.lease, "lease", queue.DefaultLease, "for a gateway: how long a silent process keeps a job")
	option.Under(flags, "Webhook", f.webhook.Define)
	option.Under(flags, "Forges", f.forges.Define)
	return command
}

func serve(ctx context.Context, a *app.App, f *serveFlags, service, version string) error {
	monitor := &host.Monitor{Log: slog.New(slog.NewTextHandler(os.Stderr, nil))}
	if a.JSON {
		monitor.Log = slog.New(slog.NewJSONHandler(os.Stderr, nil))
	}
	slog.SetDefault(monitor.Log) // a job that panics is logged there
	flush, err := telemetry.Export(ctx, strings.TrimSuffix("greenlight-"+service, "-all"), version, monitor.Log)
	if err != nil {
		return err
	}
	defer flush()
	if f.monitor == "" {
		return serveOnce(ctx, a, f, service, monitor)
	}
	stop, err := monitor.Listen(ctx, f.monitor)
	if err != nil {
		return err
	}
	defer stop()
	// Each try reads the files again, so a secret that is mounted late needs no restart.
	for ctx.Err() == nil {
		err := serveOnce(ctx, a, f, service, monitor)
		if ctx.Err() == nil {
			monitor.Report(err)
		}
		_ = bus.Sleep(ctx, time.Second)
	}
	a.Code = app.ExitSucceeded
	return nil
}

func serveOnce(ctx context.Context, a *app.App, f *serveFlags, service string, monitor *host.Monitor) error {
	services := bus.Services
	if service != "all" {
		services = []string{service}
	}
	if slices.Contains(services, bus.Executor) {
		if err := executor.CheckGuests(); err != nil {
			return err
		}
	}
	config, err := a.HostConfig(services...)
	if err != nil {
		return err
	}
	config.Log = monitor.Log
	config.Monitor = monitor
	if err := f.read(&config, a.TLS); err != nil {
		return err
	}
	if err := completeServer(a, f, &config); err != nil {
		return err
	}
	h, err := host.Start(ctx, config)
	if err != nil {
		return err
	}
	logPage(config, h)
	logStart(config, h)
	h.Watch(ctx)
	if ctx.Err() == nil {
		a.Code = app.ExitFailed
	}
	return h.Close()
}

// logStart names the services, and the gateway's address if it is among them.
func logStart(config host.Config, h *host.Host) {
	about := []any{"services", strings.Join(config.Services, ",")}
	if h.Address != nil {
		about = append(about, "address", h.Address.String())
		if config.TLS == nil && !h.Address.IP.IsLoopback() {
			config.Log.Warn("tokens will cross the network in clear; give --tls-cert and --tls-key, unless a proxy adds TLS")
		}
	}
	config.Log.Info("started", about...)
}

// logPage says where the review page is, if it is served here, and what about that may be a mistake.
func logPage(config host.Config, h *host.Host) {
	if h.PageAddress == nil {
		return
	}
	if h.PageURL.Scheme != "https" && config.TLS == nil && !h.PageAddress.IP.IsLoopback() {
		config.Log.Warn("the page's sessions will cross the network in clear; give --tls-cert and --tls-key, or a proxy's https --public-url")
	}
	if h.PageAddress.IP.IsUnspecified() && config.Gateway.PageURL == nil {
		config.Log.Warn("links to the page will work only on this machine; give its address with --public-url")
	}
	config.Log.Info("the review page listens", "listen", h.PageAddress.String(), "url", h.PageURL.String())
}

func (f *serveFlags) read(config *host.Config, own option.TLS) (err error) {
	config.Listen = f.listen
	config.Gateway.Lease = f.lease
	config.NATS, err = f.store.Read(config.Services[0])
	if err != nil {
		return err
	}
	if f.lease < time.Second {
		return errors.New("--lease must be at least 1s")
	}
	if !slices.Contains(config.Services, bus.Gateway) { // workers may share its settings, and have none of its files
		return nil
	}
	config.Gateway.Webhook, err = f.webhook.Read()
	if err != nil {
		return err
	}
	if err := f.access.Read(config, own); err != nil {
		return err
	}
	if err := f.page.Read(config); err != nil {
		return err
	}
	return f.forges.Read(config)
}

// completeServer checks that the services have what they need, and adds the token.
func completeServer(a *app.App, f *serveFlags, config *host.Config) (err error) {
	hosts := func(service string) bool { return slices.Contains(config.Services, service) }
	if config.NATS.URL == "" && len(config.Services) == 1 {
		return fmt.Errorf("on its own, the %s needs --nats URL to reach the other services; `greenlight serve` runs all four",
			config.Services[0])
	}
	if hosts(bus.Planner) || hosts(bus.Executor) || hosts(bus.Verifier) {
		if err := config.Endpoint.Check(); err != nil {
			return err
		}
	}
	config.Gateway.Model = f.model
	if hosts(bus.Gateway) {
		config.Gateway.OperatorToken, err = operatorToken(a, f, config)
	}
	return err
}

// operatorToken is the one that was given, or else one that is kept in the data folder, as private as the socket.
func operatorToken(a *app.App, f *serveFlags, config *host.Config) (string, error) {
	// A stored or an OIDC token in the environment is some client's, and must not be promoted.
	token, err := a.Token()
	if err != nil {
		return "", err
	}
	const jwtPrefix = "eyJ"
	if token != "" && !access.IsStored(token) && !strings.HasPrefix(token, jwtPrefix) {
		return token, nil
	}
	name := filepath.Join(config.DataDir, app.TokenName)
	token, err = option.ReadToken(name)
	if errors.Is(err, fs.ErrNotExist) {
		token = rand.Text()
		err = cmp.Or(host.MakeFolder(config.DataDir), os.WriteFile(name, []byte(token+"\n"), 0o600))
	}
	if err == nil {
		f.toldOfToken.Do(func() { config.Log.Info("callers over TCP need a token; the operator's is in a file", "file", name) })
	}
	return token, err
}
