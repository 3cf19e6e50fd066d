package start

import (
	"cmp"
	"context"
	"crypto/rand"
	"time"

	"github.com/spf13/pflag"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/services/executor"
)

// Create starts the run. The caller closes the client.
func Create(ctx context.Context, a *app.App, f *Flags, flags *pflag.FlagSet) (*client.Client, *pb.Run, error) {
	if err := ReadSpec(a, f, flags); err != nil {
		return nil, nil, err
	}
	root, err := Locate(ctx, a, f)
	if err != nil {
		return nil, nil, err
	}
	c, err := a.Connect(ctx, app.WithWorkers)
	if err != nil {
		return nil, nil, err
	}
	run, err := submit(ctx, a, c, f, root)
	if err != nil {
		c.Close()
		return nil, nil, err
	}
	return c, run, nil
}

// submit sends the source and the spec to the gateway.
func submit(ctx context.Context, a *app.App, c *client.Client, f *Flags, root string) (*pb.Run, error) {
	request := &pb.CreateRunRequest{Spec: f.Spec, IdempotencyKey: rand.Text()}
	if c.Host() != nil && !runs.ReadOnly(f.Spec) {
		if err := executor.CheckGuests(); err != nil {
			return nil, err
		}
	}
	if f.detach || runs.CallsModels(f.Spec) {
		if err := c.Ready(f.detach); err != nil {
			return nil, err
		}
	}
	if err := AttachSource(ctx, a, c, request, f, root); err != nil {
		return nil, err
	}
	address := cmp.Or(request.GetRemote().GetUrl(), f.Spec.GetPublish().GetUrl())
	if address != "" {
		notice := noticeWait(a, address)
		defer notice.Stop()
	}
	created, err := c.CreateRun(ctx, request)
	return created.GetRun(), err
}

// noticeWait says that a git host keeps the command waiting, unless it is stopped soon.
func noticeWait(a *app.App, address string) *time.Timer {
	const patience = 3 * time.Second
	return time.AfterFunc(patience, func() { a.Stderr.Prose(ui.Faint("Waiting for " + prose.Line(address) + "…")) })
}
