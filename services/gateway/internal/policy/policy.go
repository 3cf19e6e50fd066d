// Package policy holds runs to what the operator allows.
package policy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"google.golang.org/grpc/status"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	workerv1 "github.com/greenlight/greenlight/gen/greenlight/worker/v1"
	"github.com/greenlight/greenlight/internal/model"
	"github.com/greenlight/greenlight/internal/project"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/services/gateway/access"
	"github.com/greenlight/greenlight/services/gateway/internal/machine"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
)

// A Policy is what the operator lets runs ask for. An empty list allows anything.
type Policy struct {
	// Sandboxes are the back ends. The first is the default.
	Sandboxes []pb.Sandbox
	// Images and Models are globs.
	Images, Models []string
	Git            []GitGrant
	// CapHosts are all that sandboxes may reach. CapCommands are the programs that a run may add to the usual ones.
	CapHosts, CapCommands []string
	// Caps are the most that a run's limits may be. Zero is no cap.
	Caps *pb.Limits
	// MaxAutoApprove caps what runs ask for. Zero allows all, or with NoSelfApproval none.
	MaxAutoApprove pb.AutoApprove
	NoSelfApproval bool
	Risks          []*pb.RiskRule
	// NoDrafts keeps all work from being pushed before it is approved.
	NoDrafts bool
	// NoThrowaway keeps the planner and the reviewer from running commands.
	NoThrowaway bool
}

// Admit bounds the gates, the hosts, the programs and the sandbox that a run asks for.
func (p Policy) Admit(caller access.Caller, run *pb.Run) error {
	spec := run.GetSpec()
	asked := cmp.Or(spec.GetAutoApprove(), pb.AutoApprove_AUTO_APPROVE_NONE)
	spec.AutoApprove = min(asked, p.MostAutoApprove(caller))
	spec.AllowImages = p.Images
	spec.CapHosts = p.CapHosts
	spec.RiskRules = p.Risks
	spec.ThrowawaySandbox = !p.NoThrowaway
	if err := runs.CheckHosts(p.CapHosts, runs.Hosts(run)...); err != nil {
		return refusal.Forbidden("%v", err)
	}
	for _, program := range spec.GetAllowCommands() {
		if len(p.CapCommands) > 0 && !slices.Contains(p.CapCommands, program) {
			return refusal.Forbidden("%q is not among the programs that the operator allows with --cap-command: %s",
				program, strings.Join(p.CapCommands, ", "))
		}
	}
	if err := p.admitDraft(caller, spec); err != nil {
		return err
	}
	return p.admitSandbox(spec)
}

// admitDraft allows a push with no person's approval only to those who could have one through auto-approval.
func (p Policy) admitDraft(caller access.Caller, spec *pb.RunSpec) error {
	switch {
	case !spec.GetPublish().GetDraft():
		return nil
	case p.NoDrafts:
		return refusal.Forbidden("the operator forbids pushing unapproved work, with --no-draft-pr; use --pr in place of --draft-pr")
	case p.MostAutoApprove(caller) < pb.AutoApprove_AUTO_APPROVE_SAFE:
		return refusal.Forbidden("a draft is pushed with no person's approval, which needs the role approver " +
			"on a server that allows --auto-approve safe; use --pr in place of --draft-pr")
	}
	return nil
}

// MostAutoApprove takes gates that open by themselves for what they are: approval in advance.
func (p Policy) MostAutoApprove(caller access.Caller) pb.AutoApprove {
	switch {
	case !caller.Has(pb.Role_ROLE_APPROVER):
		return pb.AutoApprove_AUTO_APPROVE_NONE
	case p.MaxAutoApprove != pb.AutoApprove_AUTO_APPROVE_UNSPECIFIED:
		return p.MaxAutoApprove
	case p.NoSelfApproval:
		return pb.AutoApprove_AUTO_APPROVE_NONE
	}
	return pb.AutoApprove_AUTO_APPROVE_ALL
}

func (p Policy) admitSandbox(spec *pb.RunSpec) error {
	if spec.GetEnvironment() == nil {
		spec.Environment = new(pb.Environment)
	}
	chosen := cmp.Or(spec.GetEnvironment().GetSandbox(), p.Sandboxes[0])
	if !slices.Contains(p.Sandboxes, chosen) {
		return refusal.Forbidden("this server does not offer the %s sandbox; its operator chooses with `serve --sandbox`",
			runs.Word(chosen, "SANDBOX_"))
	}
	spec.Environment.Sandbox = chosen
	return nil
}

// Bound holds a complete spec, with what the repository has added, to the policy.
func (p Policy) Bound(run *pb.Run) error {
	spec := run.GetSpec()
	for _, name := range runs.Models(spec) {
		if name != "" && !p.allowsModel(name) && runs.CallsModels(spec) {
			return refusal.Forbidden("%s is not among the models that the operator allows with --allow-model: %s",
				name, strings.Join(p.Models, ", "))
		}
	}
	if err := p.checkDockerfile(run.GetTenant(), spec.GetEnvironment()); err != nil {
		return err
	}
	machine.Cap(spec.GetLimits(), p.Caps)
	return nil
}

// BoundDevContainer drops a devcontainer.json that the operator does not allow. Nobody asked for it, so it is no reason to refuse a run.
func (p Policy) BoundDevContainer(run *pb.Run) {
	spec := run.GetSpec()
	fallback := spec.GetDevContainer().GetFallback()
	if fallback == nil {
		return
	}
	err := cmp.Or(project.CheckImages(spec, spec.GetEnvironment()), p.checkDockerfile(run.GetTenant(), spec.GetEnvironment()))
	if err != nil {
		runs.DropDevContainer(spec, status.Convert(err).Message())
	} else if project.CheckImages(spec, fallback) != nil {
		spec.DevContainer.Fallback = nil
	}
}

// checkDockerfile names the cases in which an empty list of images does not allow a Dockerfile.
func (p Policy) checkDockerfile(tenant string, environment *pb.Environment) error {
	if len(p.Images) > 0 || environment.GetDockerfile() == "" {
		return nil
	}
	// A Dockerfile can copy from any image on the engine, another tenant's too.
	if tenant != access.DefaultTenant {
		return refusal.Forbidden("the tenant %s may build a Dockerfile only if the operator gives --allow-image dockerfile", tenant)
	}
	// The engine itself fetches what an ADD names, past the proxy.
	if len(p.CapHosts) > 0 {
		return refusal.Forbidden("with --cap-host, a run may build a Dockerfile only if the operator gives --allow-image dockerfile")
	}
	return nil
}

// ChooseAllowedModel takes one of the served models that the operator allows.
func (p Policy) ChooseAllowedModel(served []*workerv1.Model, listings map[string]model.Listing) (string, error) {
	forbidden := func(listed *workerv1.Model) bool { return !p.allowsModel(listed.GetName()) }
	allowed := slices.DeleteFunc(slices.Clone(served), forbidden)
	if len(allowed) == 0 && len(served) > 0 {
		return "", refusal.Forbidden("the endpoint lists none of the models that the operator allows with --allow-model; " +
			"name one with --model")
	}
	name, err := model.Choose(allowed, listings)
	if err != nil {
		return "", refusal.Invalid(err)
	}
	return name, nil
}

func (p Policy) allowsModel(name string) bool {
	// A slash is no separator in a model's name.
	matches := func(glob string) bool {
		return doublestar.MatchUnvalidated(strings.ReplaceAll(glob, "/", ":"), strings.ReplaceAll(name, "/", ":"))
	}
	return len(p.Models) == 0 || slices.ContainsFunc(p.Models, matches)
}
