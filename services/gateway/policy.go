package gateway

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/gateway/access"
	"github.com/greenlight/greenlight/services/gateway/internal/machine"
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
}

// A GitGrant lets a tenant, or with "" any, fetch from and push to what lies below a place, such as github.com/acme.
type GitGrant struct{ Tenant, Place string }

func forbid(format string, args ...any) error {
	return refuse(pb.ErrorReason_ERROR_REASON_POLICY, format, args...).Err()
}

// admit bounds the gates, the hosts, the programs and the sandbox that a run asks for.
func (p Policy) admit(caller access.Caller, run *pb.Run) error {
	spec := run.GetSpec()
	// To have gates open by themselves is to approve in advance.
	most := cmp.Or(p.MaxAutoApprove, pb.AutoApprove_AUTO_APPROVE_ALL)
	if !caller.Has(pb.Role_ROLE_APPROVER) || p.NoSelfApproval && p.MaxAutoApprove == 0 {
		most = pb.AutoApprove_AUTO_APPROVE_NONE
	}
	spec.AutoApprove = min(cmp.Or(spec.GetAutoApprove(), pb.AutoApprove_AUTO_APPROVE_NONE), most)
	spec.AllowImages, spec.CapHosts, spec.RiskRules = p.Images, p.CapHosts, p.Risks
	if err := runs.CheckHosts(p.CapHosts, runs.Hosts(run)...); err != nil {
		return forbid("%v", err)
	}
	for _, program := range spec.GetAllowCommands() {
		if len(p.CapCommands) > 0 && !slices.Contains(p.CapCommands, program) {
			return forbid("%q is not among the programs that the operator allows with --cap-command: %s",
				program, strings.Join(p.CapCommands, ", "))
		}
	}
	spec.Environment = cmp.Or(spec.GetEnvironment(), &pb.Environment{})
	spec.Environment.Sandbox = cmp.Or(spec.GetEnvironment().GetSandbox(), p.Sandboxes[0])
	if chosen := spec.GetEnvironment().GetSandbox(); !slices.Contains(p.Sandboxes, chosen) {
		name := strings.ToLower(strings.TrimPrefix(chosen.String(), "SANDBOX_"))
		return forbid("this server does not offer the %s sandbox; its operator chooses with `serve --sandbox`", name)
	}
	return nil
}

// bound holds a complete spec, with what the repository has added, to the policy.
func (p Policy) bound(run *pb.Run) error {
	spec := run.GetSpec()
	for _, name := range runs.Models(spec) {
		if name != "" && !p.allowsModel(name) && spec.GetKind() != pb.RunKind_RUN_KIND_TRIAL {
			return forbid("%s is not among the models that the operator allows with --allow-model: %s", name, strings.Join(p.Models, ", "))
		}
	}
	// A Dockerfile can copy from any image on the engine, another tenant's too.
	if spec.GetEnvironment().GetDockerfile() != "" && run.GetTenant() != access.DefaultTenant && len(p.Images) == 0 {
		return forbid("the tenant %s may build a Dockerfile only if the operator gives --allow-image dockerfile", run.GetTenant())
	}
	// The engine itself fetches what an ADD names, past the proxy.
	if runs.Environment(run).GetDockerfile() != "" && len(p.CapHosts) > 0 && len(p.Images) == 0 {
		return forbid("with --cap-host, a run may build a Dockerfile only if the operator gives --allow-image dockerfile")
	}
	machine.Cap(spec.GetLimits(), p.Caps)
	return nil
}

func (p Policy) allowsModel(name string) bool {
	// A slash is no separator in a model's name.
	matches := func(glob string) bool {
		return doublestar.MatchUnvalidated(strings.ReplaceAll(glob, "/", ":"), strings.ReplaceAll(name, "/", ":"))
	}
	return len(p.Models) == 0 || slices.ContainsFunc(p.Models, matches)
}

// checkGit says why a tenant may not use a git URL, if it may not.
func (p Policy) checkGit(tenant, address string) error {
	place, plain := GitPlace(address)
	var allowed []string
	for _, grant := range p.Git {
		if grant.Tenant != "" && grant.Tenant != tenant {
			continue
		}
		allowed = append(allowed, grant.Place)
		if plain && tree.Within(place, grant.Place) {
			return nil
		}
	}
	if len(p.Git) == 0 {
		return nil
	}
	return forbid("%.200s is not below the places that the operator allows with --allow-git: %s",
		place, cmp.Or(strings.Join(allowed, ", "), "none"))
}

// gitEnv is for git's calls to remotes. Where the places are bounded, a redirect could lead out of them.
func (g *Gateway) gitEnv() []string {
	if len(g.Git) > 0 {
		return append(g.Hosts.GitEnv(), "GIT_CONFIG_PARAMETERS='http.followRedirects=false'")
	}
	return g.Hosts.GitEnv()
}

var gitPlace = regexp.MustCompile(`^(?:[a-z]+://(?:[\w.-]+@)?([\w.-]+(?::\d+)?)(?:/|$)|(?:[\w.-]+@)?([\w.-]+):)([\w.~+/-]*)$`)

// GitPlace spells a git URL as HOST[:PORT]/PATH. One that is not plain could lead git somewhere else than it reads.
func GitPlace(address string) (place string, plain bool) {
	match := gitPlace.FindStringSubmatch(address)
	if match == nil || strings.Contains(address, "..") || strings.HasPrefix(match[3], "//") {
		return "that URL", false
	}
	host := strings.ToLower(match[1] + match[2])
	cleaned := strings.TrimRight(path.Clean("/"+match[3]), "/")
	return host + strings.TrimSuffix(cleaned, ".git"), true
}
