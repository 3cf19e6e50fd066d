package forge

import (
	"context"
	"maps"
	"slices"
	"strings"

	sdk "gitea.dev/sdk"
)

func (g gitea) Tip(ctx context.Context, branch string) (string, error) {
	found, _, err := g.api.Repositories.GetRepoBranch(ctx, g.owner, g.repo, branch)
	if err != nil || found.Commit == nil {
		return "", err
	}
	return found.Commit.ID, nil
}

// Checks takes the event from the names that Actions gives, so that a check is named alike on a pull request and on its base.
func (g gitea) Checks(ctx context.Context, commit string) (checks []Check, err error) {
	statuses, err := allPages(func(page sdk.ListOptions) ([]*sdk.Status, *sdk.Response, error) {
		return g.api.Repositories.ListStatuses(ctx, g.owner, g.repo, commit, sdk.ListStatusesOption{ListOptions: page})
	})
	newest := map[string]*sdk.Status{}
	for _, status := range statuses {
		other := newest[status.Context]
		if other == nil || other.ID < status.ID {
			newest[status.Context] = status
		}
	}
	for _, full := range slices.Sorted(maps.Keys(newest)) {
		name := strings.TrimSuffix(strings.TrimSuffix(full, " (push)"), " (pull_request)")
		checks = append(checks, checkOf(name, newest[full].Description, State(newest[full].State)))
	}
	return checks, err
}

func (g gitea) PullChecks(ctx context.Context, pull Pull) ([]Check, error) {
	return g.Checks(ctx, pull.Commit)
}

// Log finds a job of Actions, whose check is named "WORKFLOW / JOB".
func (g gitea) Log(ctx context.Context, commit string, check Check) (string, error) {
	jobs, err := allPages(func(page sdk.ListOptions) ([]*sdk.ActionsWorkflowJob, *sdk.Response, error) {
		filter := sdk.ListRepoActionsJobsOptions{Status: "failure", ListOptions: page}
		listed, response, err := g.api.Actions.ListRepoRunJobs(ctx, g.owner, g.repo, filter)
		if err != nil {
			return nil, nil, err
		}
		return listed.Jobs, response, nil
	})
	if IsGone(err) { // the server is older than 1.25, or has no Actions
		return "", nil
	}
	for _, job := range jobs {
		if job.HeadSha == commit && strings.HasSuffix(check.Name, " / "+job.Name) {
			log, _, err := g.api.Actions.GetRepoRunJobLogs(ctx, g.owner, g.repo, job.ID)
			return string(log), err
		}
	}
	return "", err
}

func (g gitea) SetStatus(ctx context.Context, _ Pull, commit string, status Status) error {
	wanted := sdk.CreateStatusOption{
		Context:     status.Name,
		State:       sdk.StatusState(status.State),
		Description: status.Description,
		TargetURL:   status.URL,
	}
	_, _, err := g.api.Repositories.CreateStatus(ctx, g.owner, g.repo, commit, wanted)
	return err
}
