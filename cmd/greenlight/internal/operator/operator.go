// Package operator turns the flags of whoever hosts the services into a host's configuration.
package operator

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/docker/go-units"
	"github.com/spf13/pflag"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/host"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/services/executor"
	"github.com/greenlight/greenlight/services/gateway"
)

// Flags are those of whoever hosts the services.
type Flags struct {
	// Runtime is the containers'.
	Runtime string

	modelFlags
	policyFlags
	podFlags
	gitFlags
	retention                         time.Duration
	disk                              string
	slots                             int
	cpus                              float64
	processes                         int64
	unlimited                         bool
	memory, sandboxCA, setupNetwork   string
	networks                          []string
	sandboxEnv, sandboxFiles, secrets []string
	baselineWait                      time.Duration
	// flags is one set, shared by every command.
	flags *pflag.FlagSet
}

// New defines them.
func New() *Flags {
	o := new(Flags)
	flags := pflag.NewFlagSet("host", pflag.ContinueOnError)
	o.flags, flags.SortFlags = flags, false
	option.Under(flags, "Model endpoint", o.modelFlags.define)
	option.Under(flags, "Policy", o.policyFlags.define)
	option.Under(flags, "Sandboxes", o.defineSandboxFlags)
	option.Under(flags, "Pods", o.podFlags.define)
	option.Under(flags, "Git hosts and commits", o.gitFlags.define)
	option.Under(flags, "Storage", o.defineStorageFlags)
	return o
}

func (o *Flags) defineStorageFlags(flags *pflag.FlagSet) {
	flags.DurationVar(&o.retention, "retention", 30*24*time.Hour, "how long a new run is kept after its end; 0 is for ever")
}

func (o *Flags) defineSandboxFlags(flags *pflag.FlagSet) {
	flags.IntVar(&o.slots, "slots", 4, "sandboxes that one executor runs at once")
	flags.Float64Var(&o.cpus, "cpus", 4, "CPUs for each container")
	flags.StringVar(&o.memory, "memory", "4g", "the `size` of each container's memory")
	flags.StringVar(&o.disk, "disk", "20g", "the `size` that each container may write; 0 is no limit")
	flags.StringVar(&o.Runtime, "runtime", "", "the `name` of the containers' runtime, such as runsc for gVisor, or the pods' runtime class")
	flags.Int64Var(&o.processes, "processes", 4096, "processes and threads for each container")
	flags.BoolVar(&o.unlimited, "allow-unlimited", false, "use an engine even if it cannot apply --memory or --processes")
	flags.DurationVar(&o.baselineWait, "baseline-wait", 30*time.Second, "how long the baseline may hold up a plan; 0 waits for all of it")
	flags.StringSliceVar(&o.networks, "allow-network", nil, "a private `range`, such as a mirror's, that sandboxes may reach")
	flags.StringVar(&o.sandboxCA, "sandbox-ca", "", "a `file` of certificates that sandboxes trust, in place of their own")
	flags.StringArrayVar(&o.sandboxEnv, "sandbox-env", nil, "`NAME=VALUE` for every command, such as a mirror's address; repeatable")
	flags.StringSliceVar(&o.sandboxFiles, "sandbox-file", nil, "`PATH=FILE`: put a file, such as Maven's settings, in every container")
	flags.StringSliceVar(&o.secrets, "setup-secret", nil, "`NAME[=FILE]`: a variable for setup alone, from this environment or a file")
	flags.StringVar(&o.setupNetwork, "setup-network", "",
		"the `name` of a Docker network for setup, for installers that ignore proxies; no rule on hosts applies there")
}

// AddTo gives a command the flags. Any command may end up hosting the services, but only `serve` lists them.
func (o *Flags) AddTo(into *pflag.FlagSet, hidden bool) {
	o.flags.VisitAll(func(shared *pflag.Flag) {
		flag := *shared
		flag.Hidden = hidden
		into.AddFlag(&flag)
	})
}

// Typed names those that were on a command's line.
func (o *Flags) Typed(flags *pflag.FlagSet) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(o.given())), func(name string) bool { return !option.Typed(flags, name) })
}

// given holds the operator's flags that differ from their defaults.
func (o *Flags) given() map[string]string {
	values := map[string]string{}
	o.flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Value.String() != flag.DefValue {
			values[flag.Name] = flag.Value.String()
		}
	})
	return values
}

// Config is what all hosts share. It reads only the files that its services use, as they may share settings and not secrets.
func (o *Flags) Config(backend pb.Sandbox, services ...string) (config host.Config, err error) {
	policy := gateway.Policy{Sandboxes: []pb.Sandbox{cmp.Or(backend, pb.Sandbox_SANDBOX_DOCKER)}}
	config = host.Config{
		Services:     services,
		Slots:        o.slots,
		SetupNetwork: o.setupNetwork,
		Runtime:      o.Runtime,
		BaselineWait: o.baselineWait,
		Flags:        o.given(),
		Log:          slog.New(slog.DiscardHandler),
		Gateway:      gateway.Settings{Policy: policy, Retention: o.retention},
	}
	readers := []func(*host.Config) error{o.readLimits, o.readModels, o.readPolicy}
	if slices.Contains(services, bus.Executor) {
		readers = append(readers, o.readProvisions, o.readSecrets)
		if backend == pb.Sandbox_SANDBOX_KUBERNETES || backend == pb.Sandbox_SANDBOX_UNSPECIFIED && o.guestImage != "" {
			readers = append(readers, o.readPods)
		}
	}
	if slices.Contains(services, bus.Gateway) {
		readers = append(readers, o.readGitHosts, o.readIdentity)
	}
	for _, read := range readers {
		if err := read(&config); err != nil {
			return config, err
		}
	}
	if o.openNetwork { // a command that runs before any approval must have no network
		config.Gateway.NoThrowaway = true
	}
	return config, nil
}

// The least that a container can work with.
const (
	minMemory    = 32 << 20
	minProcesses = 32
)

// ContainerLimits are those that the flags give.
func (o *Flags) ContainerLimits() (executor.Limits, error) {
	var config host.Config
	err := o.readLimits(&config)
	return config.Limits, err
}

func (o *Flags) readLimits(config *host.Config) (err error) {
	config.Limits = executor.Limits{CPUs: o.cpus, Processes: o.processes, Optional: o.unlimited}
	config.Limits.Memory, err = units.RAMInBytes(o.memory)
	if err != nil || config.Limits.Memory < minMemory {
		return errors.New("--memory must be a size of at least 32m, such as 512m or 4g")
	}
	config.Limits.Disk, err = units.RAMInBytes(o.disk)
	if err != nil || o.retention < 0 {
		return errors.New("--disk must be a size such as 20g, and --retention a time such as 720h; either may be 0")
	}
	if o.slots < 1 || !(o.cpus > 0) || o.processes < minProcesses {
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
