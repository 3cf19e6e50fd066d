package forge

import (
	"context"
	"io"
	"net/http"
	"strings"

	"github.com/google/go-github/v93/github"
)

func (g gitHub) Tip(ctx context.Context, branch string) (string, error) {
	ref, _, err := g.api.Git.GetRef(ctx, g.owner, g.repo, "heads/"+branch)
	return ref.GetObject().GetSHA(), err
}

// Checks joins GitHub's two kinds: the runs of apps such as Actions, and commit statuses.
func (g gitHub) Checks(ctx context.Context, commit string) ([]Check, error) {
	filter := &github.ListCheckRunsOptions{ListOptions: fullPage}
	runs, err := collect(g.api.Checks.ListCheckRunsForRefIter(ctx, g.owner, g.repo, commit, filter), gitHubCheckRun)
	if err != nil {
		return nil, err
	}
	statuses, err := collect(g.api.Repositories.ListCombinedStatusIter(ctx, g.owner, g.repo, commit, new(fullPage)), gitHubStatus)
	return append(runs, statuses...), err
}

func gitHubCheckRun(run *github.CheckRun) Check {
	check := Check{
		Name:        run.GetName(),
		Description: strings.TrimSpace(run.GetOutput().GetTitle() + "\n" + run.GetOutput().GetSummary()),
		Failed:      run.GetConclusion() == "failure" || run.GetConclusion() == "timed_out",
		Pending:     run.GetStatus() != "completed",
	}
	if run.GetApp().GetSlug() == "github-actions" {
		check.job = run.GetID()
	}
	return check
}

func gitHubStatus(status *github.RepoStatus) Check {
	return checkOf(status.GetContext(), status.GetDescription(), State(status.GetState()))
}

func (g gitHub) PullChecks(ctx context.Context, pull Pull) ([]Check, error) {
	return g.Checks(ctx, pull.Commit)
}

// Log fetches from a signed address at another host, which gets no token.
func (g gitHub) Log(ctx context.Context, _ string, check Check) (string, error) {
	if check.job == 0 {
		return "", nil
	}
	address, _, err := g.api.Actions.GetWorkflowJobLogs(ctx, g.owner, g.repo, check.job, 1)
	if err != nil {
		return "", err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return "", err
	}
	response, err := g.project.httpClientWith(address, func(*http.Request) error { return nil }).Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	log, err := io.ReadAll(response.Body)
	return string(log), err
}

func (g gitHub) SetStatus(ctx context.Context, _ Pull, commit string, status Status) error {
	wanted := github.RepoStatus{Context: &status.Name, State: new(string(status.State)), Description: &status.Description}
	if status.URL != "" {
		wanted.TargetURL = &status.URL
	}
	_, _, err := g.api.Repositories.CreateStatus(ctx, g.owner, g.repo, commit, wanted)
	return err
}
