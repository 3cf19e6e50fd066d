package operator

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"google.golang.org/grpc/status"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/host"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/source"
	"github.com/greenlight/greenlight/services/gateway"
	"github.com/greenlight/greenlight/services/gateway/access"
)

// minForgePoll keeps a slip of the unit from flooding a forge.
const minForgePoll = 100 * time.Millisecond

// Forges holds the flags by which a gateway follows repositories.
type Forges struct {
	repositories        []string
	poll                time.Duration
	autoApprove, verify string
	rounds              uint32
	listen, secretFile  string
}

// DefineRepositories adds only the flag that names them.
func (f *Forges) DefineRepositories(flags *pflag.FlagSet) {
	flags.StringSliceVar(&f.repositories, "forge-repo", nil,
		"`[TENANT=]URL`: a repository whose /greenlight comments are commands; repeatable")
}

// Define adds the flags.
func (f *Forges) Define(flags *pflag.FlagSet) {
	f.DefineRepositories(flags)
	flags.DurationVar(&f.poll, "forge-poll", gateway.DefaultForgePoll, "how often each is asked for new comments")
	flags.Var(option.Choice(&f.autoApprove, option.AutoApprovals...), "forge-auto-approve",
		"the gates of their runs that open without a person (default none)")
	flags.Uint32Var(&f.rounds, "forge-rounds", 0, "the `number` of rounds that failed CI and conflicts may start on one pull request")
	flags.Var(option.Choice(&f.verify, "none", "writers", "all"), "forge-verify",
		"whose pull requests are verified at each push (default none)")
	flags.StringVar(&f.listen, "forge-listen", "", "an `address` for forges' webhooks, which only spare the wait for the next poll")
	flags.StringVar(&f.secretFile, "forge-secret-file", "", "a `file` with the secret of those webhooks")
}

// Read checks the flags, and adds them to a gateway's configuration.
func (f *Forges) Read(config *host.Config) (err error) {
	repositories, err := f.Repositories(config.Gateway)
	if err != nil {
		return err
	}
	exposure := exposingFlag(*config)
	config.Gateway.Following = gateway.Following{
		Repositories: repositories,
		Poll:         f.poll,
		AutoApprove:  option.AutoApprove(cmp.Or(f.autoApprove, "none")),
		Rounds:       f.rounds,
		Verify:       gateway.ForgeVerify(f.verify),
		Exposed:      exposure != "",
	}
	switch {
	case f.poll < minForgePoll:
		return fmt.Errorf("--forge-poll must be at least %s", minForgePoll)
	case f.verify == "all" && exposure != "":
		return fmt.Errorf("--forge-verify all runs anyone's code, so it cannot go with %s", exposure)
	case f.listen == "":
		return nil
	case f.secretFile == "":
		return errors.New("--forge-listen needs --forge-secret-file")
	}
	config.ForgeListen = f.listen
	config.ForgeSecret, err = option.ReadToken(f.secretFile)
	if err != nil {
		return fmt.Errorf("--forge-secret-file: %w", err)
	}
	return nil
}

// exposingFlag names one under which a sandbox is no barrier to a stranger's code, or is empty.
func exposingFlag(config host.Config) string {
	if config.Gateway.Sandboxes[0] == pb.Sandbox_SANDBOX_LOCAL {
		return "--sandbox local"
	}
	for _, name := range []string{"setup-secret", "setup-network", "pod-open-network"} {
		if config.Flags[name] != "" {
			return "--" + name
		}
	}
	return ""
}

// Given reports whether any repository is named.
func (f *Forges) Given() bool { return len(f.repositories) > 0 }

// Repositories checks those that are named, and asks no forge.
func (f *Forges) Repositories(settings gateway.Settings) (all []gateway.FollowedRepository, err error) {
	given := map[string]bool{}
	for _, text := range option.Trimmed(f.repositories) {
		repository, err := readRepository(text)
		if err != nil {
			return nil, fmt.Errorf("--forge-repo: %w", err)
		}
		name, err := settings.CheckFollowed(repository)
		if err != nil {
			return nil, fmt.Errorf("--forge-repo %s: %s", repository.URL, status.Convert(err).Message())
		}
		if given[name] {
			return nil, fmt.Errorf("--forge-repo %s is given twice; a repository has one tenant", repository.URL)
		}
		given[name] = true
		all = append(all, repository)
	}
	return all, nil
}

func readRepository(text string) (gateway.FollowedRepository, error) {
	tenant, address, hasTenant := strings.Cut(text, "=")
	if !hasTenant || strings.Contains(tenant, ":") {
		tenant, address = access.DefaultTenant, text
	}
	if !source.IsURL(address) || !strings.Contains(address, "://") && !strings.Contains(address, "@") {
		address = "https://" + address
	}
	repository := gateway.FollowedRepository{URL: strings.TrimRight(address, "/"), Tenant: tenant}
	switch {
	case !regexp.MustCompile(`^[a-z0-9_-]{1,63}$`).MatchString(tenant):
		return repository, errors.New("a tenant must be up to 63 lower-case letters, digits, _ and -")
	case strings.ContainsAny(address, "?# "):
		return repository, errors.New("give the address of the repository itself, with no ?, # or space")
	}
	return repository, source.CheckURL(address)
}
