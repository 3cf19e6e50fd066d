package docker

import (
	"context"
	"fmt"
)

// A Description says which engine answers, and what it lacks.
type Description struct {
	Engine string
	// Lacks are what runs must do without.
	Lacks []string
	// Refusal is set if no sandbox would be started.
	Refusal error
}

// Describe examines the engine. It creates a container, and never starts it.
func (e *Engine) Describe(ctx context.Context) (Description, error) {
	if err := e.connect(ctx); err != nil {
		return Description{}, err
	}
	found := Description{Engine: fmt.Sprintf("%s at %s", e.traits, e.api.DaemonHost())}
	if why := e.whyNoBuilds(); why != "" {
		found.Lacks = append(found.Lacks, "a Dockerfile is refused: "+why)
	}
	if !e.traits.seccomp {
		found.Lacks = append(found.Lacks, "it has no seccomp filter, so commands can make any system call")
	}
	dropped, err := e.probeLimits(ctx)
	if err != nil {
		found.Refusal = err
		return found, nil
	}
	found.Refusal = e.refuseWithout(dropped)
	if found.Refusal == nil && len(dropped) > 0 {
		found.Lacks = append(found.Lacks, e.cannotLimit(dropped))
	}
	return found, nil
}
