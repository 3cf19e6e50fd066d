package start

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/pflag"
	"google.golang.org/protobuf/proto"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// A Preset creates runs for a program, with settings that a person gave once as flags. It has no flag that opens
// a gate or pushes, so no variable does either.
type Preset struct {
	app   *app.App
	flags *Flags
}

// NewPreset defines its flags.
func NewPreset(a *app.App, flags *pflag.FlagSet) *Preset {
	f := &Flags{Spec: &pb.RunSpec{Kind: pb.RunKind_RUN_KIND_CHANGE, Environment: &pb.Environment{}}}
	f.defineRepoFlag(flags)
	option.Under(flags, "Checks", f.defineCheckFlags)
	f.defineWorkFlags(a, flags)
	flags.StringArrayVar(&f.labels, "label", nil, "`KEY=VALUE`, by which list and inbox find the runs; repeatable")
	return &Preset{app: a, flags: f}
}

// Read takes in the flags once they are parsed.
func (p *Preset) Read(flags *pflag.FlagSet) error {
	p.flags.Spec.Task = "each run has its own"
	err := ReadSpec(p.app, p.flags, flags)
	p.flags.Spec.AutoApprove = pb.AutoApprove_AUTO_APPROVE_NONE
	return err
}

// Repo is the folder or the URL that runs start from.
func (p *Preset) Repo() string { return p.flags.Repo }

// Start creates a run that changes the repository or, with ask set, answers a question about it. ref may be empty.
func (p *Preset) Start(ctx context.Context, c *client.Client, task, ref string, ask bool) (*pb.Run, error) {
	f := &Flags{Spec: proto.CloneOf(p.flags.Spec), Repo: p.flags.Repo}
	f.Source.Ref = ref
	if ask {
		f.Spec.Kind = pb.RunKind_RUN_KIND_ASK
		f.Spec.Checks, f.Spec.MustPass, f.Spec.KnownFailures, f.Spec.RequireProof = nil, nil, nil, false
	}
	if strings.TrimSpace(task) == "" {
		return nil, errors.New("the task is empty; say what you want")
	}
	if err := f.SetTask(task); err != nil {
		return nil, err
	}
	return p.create(ctx, c, f)
}

// Verify creates a run that judges a range of commits.
func (p *Preset) Verify(ctx context.Context, c *client.Client, commits string) (*pb.Run, error) {
	given := proto.CloneOf(p.flags.Spec)
	limits := given.GetLimits()
	f := &Flags{Repo: p.flags.Repo, Spec: &pb.RunSpec{
		Kind:          pb.RunKind_RUN_KIND_VERIFY,
		Environment:   given.GetEnvironment(),
		Checks:        given.GetChecks(),
		MustPass:      given.GetMustPass(),
		KnownFailures: given.GetKnownFailures(),
		RequireProof:  given.GetRequireProof(),
		AllowHosts:    given.GetAllowHosts(),
		Labels:        given.GetLabels(),
		Limits:        &pb.Limits{MaxTime: limits.GetMaxTime(), CheckTimeout: limits.GetCheckTimeout(), ProofTime: limits.GetProofTime()},
	}}
	v := &verification{app: p.app, flags: f}
	if err := v.readRange([]string{commits}); err != nil {
		return nil, err
	}
	return p.create(ctx, c, f)
}

func (p *Preset) create(ctx context.Context, c *client.Client, f *Flags) (*pb.Run, error) {
	root, err := Locate(ctx, p.app, f)
	if err != nil {
		return nil, err
	}
	return submit(ctx, p.app, c, f, root)
}
