package attest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/follow"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/model"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/gateway"
)

const notAllowed = "the patch is not one that the approved plans allow"

// rerun verifies the attested patch, which the archive encloses, in a store of its own.
func (r *recheck) rerun(ctx context.Context, attested *pb.Evidence, archive *os.File) error {
	spec := restate(attested.GetRun())
	if len(spec.GetVerification().GetPaths()) == 0 && len(attested.GetPatch()) > 0 {
		r.fault("%s: they name no path", notAllowed)
		return nil
	}
	if err := r.chooseImages(ctx, attested.GetRun(), spec); err != nil {
		return err
	}
	r.Stderr.Intent(spec)
	if r.dryRun {
		return nil
	}
	dir, err := os.MkdirTemp("", "greenlight-recheck-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	c, err := hostTemporary(ctx, r.App, dir)
	if err != nil {
		return err
	}
	defer c.Close()
	id, err := c.Upload(ctx, archive, false, r.Stderr.Status)
	if err != nil {
		return err
	}
	// Under an origin of its own, setup neither builds on an image of the repository's other commits, nor leaves one for them.
	upload := &pb.Upload{UploadId: id, Origin: "the evidence of run " + attested.GetRun().GetId()}
	created, err := c.CreateRun(ctx, &pb.CreateRunRequest{
		Spec:           spec,
		Source:         &pb.CreateRunRequest_Upload{Upload: upload},
		IdempotencyKey: rand.Text(),
	})
	if err != nil {
		return err
	}
	again, err := awaitVerdict(ctx, r.App, c, created.GetRun())
	switch {
	case err != nil:
		return err
	case again.GetCause() == pb.Cause_CAUSE_PATCH:
		r.fault("%s: %s", notAllowed, again.GetReason())
		return nil
	case again.GetVerdict() == nil:
		return fmt.Errorf("the checks could not be run: %s", again.GetReason())
	}
	tests, err := c.Host().Tests(ctx, again.GetVerdict())
	r.compare(attested, again, tests)
	return err
}

// restate keeps of a run what its verdict rested on.
func restate(run *pb.Run) *pb.RunSpec {
	given := run.GetSpec()
	limits := run.GetSpec().GetLimits()
	spec := &pb.RunSpec{
		Task:          "Recheck run " + run.GetId(),
		Environment:   &pb.Environment{},
		Kind:          pb.RunKind_RUN_KIND_VERIFY,
		Verification:  &pb.Verification{Paths: tree.ScopeOf(run), Hosts: runs.Hosts(run)},
		Checks:        given.GetChecks(),
		KnownFailures: given.GetKnownFailures(),
		MustPass:      given.GetMustPass(),
		AllowHosts:    given.GetAllowHosts(),
		Tests:         given.GetTests(),
		NotTests:      given.GetNotTests(),
		Detection:     given.GetDetection(),
		Limits: &pb.Limits{
			MaxTime:        limits.GetMaxTime(),
			CommandTimeout: limits.GetCommandTimeout(),
			CheckTimeout:   limits.GetCheckTimeout(),
			ProofTime:      durationpb.New(0),
		},
	}
	if run.GetRange() != nil { // its head's setup may have reached hosts that nobody named
		spec.Verification.Hosts = append(spec.Verification.Hosts, run.GetVerdict().GetChecks().GetSetupHosts()...)
	}
	proto.Merge(spec.GetEnvironment(), given.GetEnvironment())
	setup := runs.Environment(run).GetSetup()
	if setup != given.GetEnvironment().GetSetup() {
		spec.Verification.Setup = setup
	}
	return spec
}

// hostTemporary takes the flags that shape sandboxes, and none that concern models or what a server allows.
func hostTemporary(ctx context.Context, a *app.App, dir string) (*client.Client, error) {
	a.DataDir = dir
	config, err := a.HostConfig(bus.Services...)
	if err != nil {
		return nil, err
	}
	config.Temporary = true
	config.Endpoint = model.Endpoint{}
	config.BaselineWait = 0
	config.Gateway.Policy = gateway.Policy{Sandboxes: config.Gateway.Sandboxes, CapHosts: config.Gateway.CapHosts}
	return a.ConnectLocal(ctx, config)
}

// awaitVerdict shows a run's notes until it is judged, or stops short of that.
func awaitVerdict(ctx context.Context, a *app.App, c *client.Client, run *pb.Run) (*pb.Run, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	events := make(chan *pb.WatchRunResponse)
	failed := make(chan error, 1)
	feed := ui.Feed{Screen: a.Stderr}
	request := &pb.WatchRunRequest{RunId: run.GetId()}
	go func() { failed <- c.Watch(ctx, request, events) }()
	ticker := time.NewTicker(follow.TickInterval)
	defer ticker.Stop()
	for runs.Working(run) {
		select {
		case event := <-events:
			if event.GetRun() == nil {
				feed.Show(event)
			} else {
				run = event.GetRun()
				feed.Skip(run)
			}
		case <-ticker.C:
			feed.Tick()
		case err := <-failed:
			return run, errors.Join(c.Failed(), err)
		}
	}
	return run, nil
}
