package docker

import (
	"context"
	"slices"
	"strings"

	"github.com/docker/docker/api/types/container"

	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

// Limits bound each container.
type Limits struct {
	// CPUs is capped at what the engine's machine has.
	CPUs float64
	// Memory is in bytes, with no swap.
	Memory    int64
	Processes int64
	// Disk is how many bytes a container may write. It is measured now and then, so is not exact. Zero is no limit.
	Disk int64
	// Optional lets containers run on an engine that cannot bound their memory or processes.
	Optional bool
}

// cpuPeriod is the time, in microseconds, of which a container gets its quota.
const cpuPeriod = 100_000

func (e *Engine) cpuQuota() int64 {
	return int64(min(e.Limits.CPUs, float64(e.traits.cpus)) * cpuPeriod)
}

func (e *Engine) resources() container.Resources {
	// An engine that cannot limit CPUs, as a rootless one often cannot, refuses NanoCPUs but only drops a quota.
	resources := container.Resources{CPUPeriod: cpuPeriod, CPUQuota: e.cpuQuota(), Memory: e.Limits.Memory, MemorySwap: e.Limits.Memory}
	if e.Limits.Processes > 0 { // Podman would take zero for one
		resources.PidsLimit = &e.Limits.Processes
	}
	return resources
}

const cpuLimit = "CPUs"

// droppedLimits names those that a container was asked to have and did not get.
// Only the container shows this: rootless Podman claims to have every limit, and drops them with no warning.
func (e *Engine) droppedLimits(ctx context.Context, id string) (dropped []string, err error) {
	created, err := e.api.ContainerInspect(ctx, id)
	if err != nil {
		return nil, err
	}
	got := created.HostConfig
	if e.Limits.Memory > 0 && got.Memory == 0 {
		dropped = append(dropped, "memory")
	}
	if e.Limits.Processes > 0 && (got.PidsLimit == nil || *got.PidsLimit <= 0) {
		dropped = append(dropped, "processes")
	}
	if e.Limits.CPUs > 0 && got.CPUQuota == 0 {
		dropped = append(dropped, cpuLimit)
	}
	return dropped, nil
}

func (e *Engine) cannotLimit(dropped []string) string {
	return e.traits.name() + " cannot limit a container's " + strings.Join(dropped, " or ")
}

// refuseWithout lets only the limit on CPUs go unasked. Without that a sandbox slows its machine, and without the others it can stop it.
func (e *Engine) refuseWithout(dropped []string) error {
	if e.Limits.Optional || len(dropped) == 0 || slices.Equal(dropped, []string{cpuLimit}) {
		return nil
	}
	return sandbox.BackendUnusable("%s; a rootless engine needs cgroup v2, with those controllers delegated to its user. "+
		"To run with no such limits, give --allow-unlimited", e.cannotLimit(dropped))
}

// checkLimits looks at a container before it starts, until one has passed.
func (e *Engine) checkLimits(ctx context.Context, id string, spec sandbox.Spec) error {
	if e.limitsHold.Load() {
		return nil
	}
	dropped, err := e.droppedLimits(ctx, id)
	if err != nil {
		return err
	}
	if err := e.refuseWithout(dropped); err != nil {
		return err
	}
	if len(dropped) > 0 {
		e.warnOnce(spec, e.cannotLimit(dropped))
	}
	if !e.traits.seccomp {
		e.warnOnce(spec, e.traits.name()+" has no seccomp filter")
	}
	e.limitsHold.Store(true)
	return nil
}

// probeLimits is droppedLimits for a container that is made for the purpose.
func (e *Engine) probeLimits(ctx context.Context) ([]string, error) {
	empty, err := e.ensureEmpty(ctx)
	if err != nil {
		return nil, err
	}
	id, err := e.create(ctx, empty, sandbox.Spec{Progress: func(string, bool) {}}, role{bare: true}, statePath)
	if err != nil {
		return nil, err
	}
	defer e.remove(ctx, id)
	return e.droppedLimits(ctx, id)
}

func (e *Engine) warnOnce(spec sandbox.Spec, warning string) {
	_, told := e.warnings.LoadOrStore(warning, true)
	if !told {
		spec.Progress(warning, false)
	}
}
