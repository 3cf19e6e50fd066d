package setup

import (
	"context"
	"fmt"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/operator"
	"github.com/greenlight/greenlight/internal/bus"
)

// examineForges tries the token of each repository that is to be followed.
func examineForges(ctx context.Context, a *app.App, forges *operator.Forges, report reporter) {
	if !forges.Given() {
		return
	}
	config, err := a.HostConfig(bus.Gateway)
	if err != nil {
		report.check("forge", "", err)
		return
	}
	repositories, err := forges.Repositories(config.Gateway)
	if err != nil {
		report.check("forge", "", err)
	}
	for _, repository := range repositories {
		found, err := config.Gateway.ExamineForge(ctx, repository.URL)
		if err != nil {
			err = fmt.Errorf("%s: %w", repository.URL, err)
		}
		const text = "%s can push to %s, and lacks no right that its forge tells of; comments by that account are not commands"
		report.check("forge", fmt.Sprintf(text, found.Account, repository.URL), err)
		if found.Checks != nil {
			detail := fmt.Sprintf("--forge-rounds will not work, as the token cannot read CI's results: %v", found.Checks)
			report(finding{Name: "forge", OK: true, Warning: true, Detail: detail})
		}
	}
}
