package cli

import (
	"cmp"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/netip"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/docker/go-units"
	"github.com/spf13/pflag"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/host"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/project"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/services/executor/docker"
	"github.com/greenlight/greenlight/services/executor/sandbox"
	"github.com/greenlight/greenlight/services/gateway"
	"github.com/greenlight/greenlight/services/gateway/forge"
)

// operator holds the flags of whoever hosts the services.
type operator struct {
	modelFlags
	policyFlags
	retention                         time.Duration
	disk, runtime                     string
	slots                             int
	cpus                              float64
	processes                         int64
	memory, caBundle, setupNetwork    string
	networks                          []string
	sandboxEnv, sandboxFiles, secrets []string
	baselineWait                      time.Duration
	gitTokens, forges                 []string
	// flags is one set, shared by every command.
	flags *pflag.FlagSet
}

func (o *operator) define() {
	flags := pflag.NewFlagSet("host", pflag.ContinueOnError)
	o.flags, flags.SortFlags = flags, false
	o.modelFlags.define(flags)
	o.policyFlags.define(flags)
	flags.DurationVar(&o.retention, "retention", 30*24*time.Hour, "how long a new run is kept after its end; 0 is for ever")
	flags.IntVar(&o.slots, "slots", 4, "sandboxes that one executor runs at once")
	flags.Float64Var(&o.cpus, "cpus", 4, "CPUs for each container")
	flags.StringVar(&o.memory, "memory", "4g", "the `size` of each container's memory")
	flags.StringVar(&o.disk, "disk", "20g", "the `size` that each container may write; 0 is no limit")
	flags.StringVar(&o.runtime, "runtime", "", "the `name` of the containers' runtime, such as runsc for gVisor (default: the engine's)")
	flags.Int64Var(&o.processes, "processes", 4096, "processes and threads for each container")
	flags.DurationVar(&o.baselineWait, "baseline-wait", 30*time.Second, "how long the baseline may hold up a plan; 0 waits for all of it")
	flags.StringSliceVar(&o.networks, "allow-network", nil, "a private `range`, such as a mirror's, that sandboxes may reach")
	flags.StringVar(&o.caBundle, "ca-bundle", "", "a `file` of certificates that sandboxes trust, in place of their own")
	flags.StringArrayVar(&o.sandboxEnv, "sandbox-env", nil, "`NAME=VALUE` for every command, such as a mirror's address; repeatable")
	flags.StringSliceVar(&o.sandboxFiles, "sandbox-file", nil, "`PATH=FILE`: put a file, such as Maven's settings, in every container")
	flags.StringSliceVar(&o.secrets, "setup-secret", nil, "`NAME[=FILE]`: a variable for setup alone, from this environment or a file")
	flags.StringVar(&o.setupNetwork, "setup-network", "", "the `name` of a Docker network for setup, for installers that ignore proxies")
	flags.StringSliceVar(&o.gitTokens, "git-token", nil, "`HOST=FILE`: the token for fetching from, and pushing to, a git host")
	flags.StringSliceVar(&o.forges, "forge", nil, "`HOST=KIND`: a host is github, gitlab or gitea, for --pr")
}

// hostFlags gives a command the operator's flags. Any command may end up hosting the services, but only `serve` lists them.
func (s *settings) hostFlags(into *pflag.FlagSet, hidden bool) {
	flags := pflag.NewFlagSet("host", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.Var(choice(&s.sandbox, "docker", "local"), "sandbox", "the back end that runs commands; local isolates nothing (default docker)")
	flags.StringVar(&s.model, "model", "", "the `name` of the model for runs that give none (default "+defaultModel+")")
	s.flags.VisitAll(func(flag *pflag.Flag) { flags.AddFlag(new(*flag)) })
	flags.VisitAll(func(flag *pflag.Flag) { flag.Hidden = hidden })
	into.AddFlagSet(flags) // a flag that the command has of its own stays
}

// given holds the operator's flags that differ from their defaults.
func (o *operator) given() map[string]string {
	values := map[string]string{}
	o.flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Value.String() != flag.DefValue {
			values[flag.Name] = flag.Value.String()
		}
	})
	return values
}

// hostConfig is what all hosts share. It reads only the files that its services use, as they may share settings and not secrets.
func (s *settings) hostConfig(services ...string) (config host.Config, err error) {
	config = host.Config{
		Services: services, Slots: s.slots, SetupNetwork: s.setupNetwork, Runtime: s.runtime, BaselineWait: s.baselineWait, Flags: s.given(), Log: slog.New(slog.DiscardHandler),
		Gateway: gateway.Settings{Policy: gateway.Policy{Sandboxes: []pb.Sandbox{cmp.Or(s.backend(), pb.Sandbox_SANDBOX_DOCKER)}}, Model: defaultModel, Retention: s.retention},
	}
	readers := []func(*host.Config) error{s.readLimits, s.readModels, s.readPolicy}
	if slices.Contains(services, bus.Executor) {
		readers = append(readers, s.readProvisions, s.readSecrets)
	}
	if slices.Contains(services, bus.Gateway) {
		readers = append(readers, s.readGitHosts)
	}
	for _, read := range readers {
		if err := read(&config); err != nil {
			return config, err
		}
	}
	config.DataDir, err = s.folder()
	return config, err
}

func (o *operator) readLimits(config *host.Config) (err error) {
	config.Limits = docker.Limits{CPUs: o.cpus, Processes: o.processes}
	if config.Limits.Memory, err = units.RAMInBytes(o.memory); err != nil || config.Limits.Memory < 32<<20 {
		return errors.New("--memory must be a size of at least 32m, such as 512m or 4g")
	}
	if config.Limits.Disk, err = units.RAMInBytes(o.disk); err != nil || o.retention < 0 {
		return errors.New("--disk must be a size such as 20g, and --retention a time such as 720h; either may be 0")
	}
	if o.slots < 1 || !(o.cpus > 0) || o.processes < 32 {
		return errors.New("--slots and --cpus must be above 0, and --processes at least 32")
	}
	for _, text := range o.networks {
		network, err := netip.ParsePrefix(strings.TrimSpace(text))
		if err != nil {
			return fmt.Errorf("--allow-network %q is not a range such as 10.1.0.0/16; one address ends in /32", text)
		}
		config.Networks = append(config.Networks, network)
	}
	return nil
}

func (o *operator) readProvisions(config *host.Config) (err error) {
	if _, err := project.Variables(o.sandboxEnv); err != nil {
		return fmt.Errorf("--sandbox-env: %w", err)
	}
	config.Provisions = sandbox.Provisions{Env: o.sandboxEnv, Files: map[string][]byte{}}
	for _, text := range o.sandboxFiles {
		inside, name, _ := strings.Cut(text, "=")
		if !path.IsAbs(inside) || name == "" {
			return fmt.Errorf("--sandbox-file %q is not PATH=FILE, such as /root/.m2/settings.xml=settings.xml", text)
		}
		if config.Provisions.Files[path.Clean(inside)], err = os.ReadFile(name); err != nil {
			return fmt.Errorf("--sandbox-file: %w", err)
		}
	}
	if o.caBundle == "" {
		return nil
	}
	bundle, err := os.ReadFile(o.caBundle)
	if err != nil {
		return fmt.Errorf("--ca-bundle: %w", err)
	}
	for block, rest := pem.Decode([]byte(runs.Decoded(string(bundle)))); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			config.Provisions.Certificates = append(config.Provisions.Certificates, certificate)
		}
	}
	if len(config.Provisions.Certificates) == 0 {
		return fmt.Errorf("--ca-bundle: %s holds no certificate in PEM form", o.caBundle)
	}
	return nil
}

func (o *operator) readSecrets(config *host.Config) error {
	config.Secrets = map[string]string{}
	for _, text := range o.secrets {
		name, file, inFile := strings.Cut(text, "=")
		secret := os.Getenv(name)
		if inFile {
			content, err := os.ReadFile(file)
			if secret = runs.Decoded(string(content)); err != nil { // not named: it may be the secret itself
				return fmt.Errorf("--setup-secret %s: its file cannot be read; give NAME=FILE, or NAME of a variable", name)
			}
		}
		// A short one would be found everywhere.
		if config.Secrets[name] = strings.TrimSpace(secret); len(config.Secrets[name]) < 8 || len(secret) > 64<<10 {
			return fmt.Errorf("--setup-secret %s is not set, or is not from 8 bytes to 64 KiB long", name)
		}
	}
	return nil
}

func (o *operator) readGitHosts(config *host.Config) error {
	config.Gateway.Hosts = forge.Public()
	for _, text := range o.gitTokens {
		address, file, _ := strings.Cut(text, "=")
		at, err := config.Gateway.Hosts.At(address)
		if err == nil {
			at.Token, err = readToken(file)
		}
		if errors.Is(err, fs.ErrNotExist) { // not named: it may be the token itself
			return errors.New("--git-token: there is no such file; give HOST=FILE, with the token in the file")
		} else if err != nil {
			return fmt.Errorf("--git-token: %w", err)
		}
	}
	for _, text := range o.forges {
		address, kind, _ := strings.Cut(text, "=")
		at, err := config.Gateway.Hosts.At(address)
		if err == nil {
			err = choice(&at.Kind, forge.GitHub, forge.GitLab, forge.Gitea).Set(kind)
		}
		if err != nil {
			return fmt.Errorf("--forge %s: %w", text, err)
		}
	}
	return nil
}
