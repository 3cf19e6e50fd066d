package delivery

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/services/gateway/internal/forge"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
)

// checkPullRequest refuses a run whose pull request the token could not open, before any of its work is paid for.
func (r *Remotes) checkPullRequest(ctx context.Context, run *pb.Run) error {
	publish := run.GetSpec().GetPublish()
	if !publish.GetPullRequest() {
		return nil
	}
	if err := r.CheckRights(ctx, publish.GetUrl(), forge.OpeningPulls); err != nil {
		return refusal.Invalid(err)
	}
	return nil
}

// CheckRights fails if the token for a repository is known to lack what a use needs. It changes nothing there.
func (r *Remotes) CheckRights(ctx context.Context, address string, use forge.Use) error {
	project, err := r.Project(address)
	if err != nil {
		return err
	}
	client, err := project.Client()
	if err != nil {
		return err
	}
	var lacking []string
	repository, err := client.Repository(ctx)
	if err == nil {
		lacking, err = client.Lacks(ctx, use)
	}
	pushesWithToken := strings.HasPrefix(address, "http")
	switch {
	case err != nil:
		return r.hosts.Explain(fmt.Errorf("the token cannot read %s on its forge: %w", project.Path, err))
	case repository.ReadOnly && pushesWithToken:
		return fmt.Errorf("the token cannot write to %s, as its account may only read", project.Path)
	case len(lacking) > 0:
		return fmt.Errorf("the token cannot write to %s: it lacks %s", project.Path, strings.Join(lacking, ", "))
	}
	if err := r.tryPush(ctx, address); err != nil {
		return r.hosts.Explain(fmt.Errorf("the token cannot write to %s: %w", project.Path, err))
	}
	return nil
}

// tryPush has git begin a push and send nothing. It fails only if the host refuses for lack of rights.
func (r *Remotes) tryPush(ctx context.Context, address string) error {
	repo, remove, err := emptyRepository(ctx, "sha1")
	if err != nil {
		return err
	}
	defer remove()
	_, err = r.ask(ctx, repo.Dir, address, "--git-dir", repo.Dir, "push", "--dry-run", "--", address, ":refs/heads/greenlight/none")
	denial := regexp.MustCompile(`(?i)error: 40[13]|denied|not allowed|not granted|read.only|Authentication failed|could not read Username`)
	if err != nil && denial.MatchString(err.Error()) {
		return err
	}
	return ctx.Err()
}
