package setup

import (
	"context"
	"time"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/services/executor"
)

// examineCluster starts a pod with the executor's settings.
func examineCluster(ctx context.Context, a *app.App, report reporter) {
	config, err := a.HostConfig(bus.Executor)
	if err != nil {
		report.check("cluster", "", err)
		return
	}
	cluster := &executor.Kubernetes{Settings: config.Pods}
	defer cluster.Close()
	ctx, stop := context.WithTimeout(ctx, time.Minute)
	defer stop()
	description, err := cluster.Describe(ctx)
	report.check("cluster", description, err)
	if err == nil && config.Pods.Canary == "" {
		report(finding{Name: "network", OK: true, Warning: true,
			Detail: "with --pod-open-network, a sandbox reaches all that the cluster lets it, whatever --allow-host says"})
	}
}
