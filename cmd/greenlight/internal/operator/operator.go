// Package operator turns the flags of whoever hosts the services into a host's configuration.
package operator

import (
	"cmp"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/spf13/pflag"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/host"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/services/gateway"
)

// Flags are those of whoever hosts the services.
type Flags struct {
	modelFlags
	policyFlags
	sandboxFlags
	podFlags
	gitFlags
	retention time.Duration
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
	option.Under(flags, "Sandboxes", o.sandboxFlags.define)
	option.Under(flags, "Pods", o.podFlags.define)
	option.Under(flags, "Git hosts and commits", o.gitFlags.define)
	option.Under(flags, "Storage", o.defineStorageFlags)
	return o
}

func (o *Flags) defineStorageFlags(flags *pflag.FlagSet) {
	flags.DurationVar(&o.retention, "retention", 30*24*time.Hour, "how long a new run is kept after its end; 0 is for ever")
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
	if o.retention < 0 {
		return config, errors.New("--retention must be a time such as 720h, or 0 for ever")
	}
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
