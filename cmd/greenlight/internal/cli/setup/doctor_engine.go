package setup

import (
	"context"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/services/executor"
)

// examineEngine names the container engine, and what it lacks.
func examineEngine(ctx context.Context, a *app.App, report reporter) {
	limits, err := a.Hosting.ContainerLimits()
	if err != nil {
		report.check("engine", "", err)
		return
	}
	engine := &executor.Docker{Runtime: a.Hosting.Runtime, Limits: limits}
	defer engine.Close()
	found, err := engine.Describe(ctx)
	report.check("engine", found.Engine, err)
	for _, lack := range found.Lacks {
		report(finding{Name: "isolation", OK: true, Warning: true, Detail: lack})
	}
	if found.Refusal != nil {
		report.check("isolation", "", found.Refusal)
	}
}
