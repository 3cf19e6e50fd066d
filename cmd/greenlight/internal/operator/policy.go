package operator

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/host"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/plans"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/gateway"
)

// policyFlags bound what runs may ask for.
type policyFlags struct {
	images, models, git, caps, risks []string
	hosts, commands                  []string
	maxAutoApprove                   string
	noDrafts, noThrowaway            bool
}

func (p *policyFlags) define(flags *pflag.FlagSet) {
	flags.StringSliceVar(&p.images, "allow-image", nil, "a `glob` of images that runs may use, or the word dockerfile (default: any)")
	flags.StringSliceVar(&p.models, "allow-model", nil, "a `glob` of models that runs may use (default: any)")
	flags.StringSliceVar(&p.git, "allow-git", nil, "`[TENANT=]HOST[/PATH]`: where runs may fetch from and push to (default: anywhere)")
	flags.StringSliceVar(&p.caps, "cap", nil, "`LIMIT=VALUE`: the most that a run's limit may be, as in max-cost=5,max-time=1h")
	flags.StringSliceVar(&p.hosts, "cap-host", nil,
		"a `host` or *.suffix: sandboxes reach no others, even in setup; or none (default: any)")
	flags.StringSliceVar(&p.commands, "cap-command", nil,
		"a `program` that --allow-command may name, or none; checks and setup can still run any (default: any)")
	flags.Var(option.Choice(&p.maxAutoApprove, option.AutoApprovals...), "max-auto-approve",
		"the most that a run's --auto-approve may be (default all, or none with --no-self-approval)")
	flags.BoolVar(&p.noDrafts, "no-draft-pr", false, "refuse --draft-pr, so that no work is pushed before it is approved")
	flags.BoolVar(&p.noThrowaway, "no-throwaway", false, "give the planner and the reviewer no sandbox, so that they only read")
	flags.StringArrayVar(&p.risks, "risk", nil, "`PATHS=REASON`: a diff that touches this file, folder or glob is risky; repeatable")
}

func (p *policyFlags) readPolicy(config *host.Config) (err error) {
	lists := map[string][]string{
		"allow-image": p.images,
		"allow-model": p.models,
		"allow-git":   p.git,
		"cap-host":    p.hosts,
		"cap-command": p.commands,
	}
	for name, list := range lists {
		if list != nil && strings.TrimSpace(strings.Join(list, "")) == "" { // as from a shell variable that is not set
			return fmt.Errorf("--%s is empty; give it a value, or leave it out to allow any", name)
		}
	}
	policy := &config.Gateway.Policy
	policy.Images = option.Trimmed(p.images)
	policy.Models = option.Trimmed(p.models)
	policy.MaxAutoApprove = option.AutoApprove(p.maxAutoApprove)
	policy.NoDrafts = p.noDrafts
	policy.NoThrowaway = p.noThrowaway
	policy.CapHosts = readCap(p.hosts)
	policy.CapCommands = readCap(p.commands)
	if strings.ContainsAny(strings.Join(policy.CapCommands, ""), " \t") {
		return errors.New("--cap-command takes the names of programs, with commas between them")
	}
	if err := plans.CheckHostNames(policy.CapHosts); err != nil {
		return fmt.Errorf("each --cap-host %w", err)
	}
	if err := p.readRisks(policy); err != nil {
		return err
	}
	if err := p.readGitGrants(policy); err != nil {
		return err
	}
	policy.Caps, err = p.readLimitCaps()
	return err
}

func (p *policyFlags) readRisks(policy *gateway.Policy) error {
	for _, text := range p.risks {
		given, reason, _ := strings.Cut(text, "=")
		paths, err := tree.CleanPatterns([]string{given})
		if err != nil || len(paths) == 0 {
			return fmt.Errorf("--risk %q is not PATHS=REASON, such as 'db/migrations=changes the schema'", text)
		}
		policy.Risks = append(policy.Risks, &pb.RiskRule{Path: paths[0], Reason: cmp.Or(strings.TrimSpace(reason), "touches "+paths[0])})
	}
	return nil
}

func (p *policyFlags) readGitGrants(policy *gateway.Policy) error {
	for _, text := range option.Trimmed(p.git) {
		tenant, address, own := strings.Cut(text, "=")
		if !own {
			tenant, address = "", text
		}
		if !strings.Contains(address, "://") && !strings.Contains(address, "@") {
			address = "https://" + address
		}
		place, plain := gateway.GitPlace(address)
		if !plain {
			return errors.New("--allow-git must be [TENANT=]HOST[/PATH], such as github.com/acme, with no *")
		}
		policy.Git = append(policy.Git, gateway.GitGrant{Tenant: tenant, Place: place})
	}
	return nil
}

// readLimitCaps parses --cap with the flags of a run's own limits, so that both take the same values.
func (p *policyFlags) readLimitCaps() (*pb.Limits, error) {
	var caps option.Limits
	flags := pflag.NewFlagSet("caps", pflag.ContinueOnError)
	caps.Add(flags, false)
	for _, text := range option.Trimmed(p.caps) {
		name, value, _ := strings.Cut(strings.TrimPrefix(text, "--"), "=")
		if err := flags.Set(strings.TrimSpace(name), strings.TrimSpace(value)); err != nil {
			return nil, fmt.Errorf("--cap %q is not one of run's limits with a value, such as max-tokens=2000000 or max-time=1h", text)
		}
	}
	return caps.Read(flags)
}

// readCap gives nil for no cap.
func readCap(given []string) []string {
	list := option.Trimmed(given)
	if slices.Contains(list, "*") || slices.Contains(list, "any") {
		return nil
	}
	return list
}
