package delivery

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/greenlight/greenlight/services/gateway/internal/forge"
)

// A hostedRepository is a project, with what its forge has said of it.
type hostedRepository struct {
	forge.Project
	forge.Repository
	// address is the git URL by which it was found.
	address string
	client  forge.Client
}

func (r *Remotes) readRepository(ctx context.Context, address string) (hosted hostedRepository, err error) {
	hosted.address = address
	hosted.Project, err = r.Project(address)
	if err != nil {
		return hosted, err
	}
	hosted.client, err = hosted.Client()
	if err != nil {
		return hosted, err
	}
	hosted.Repository, err = hosted.client.Repository(ctx)
	if err != nil {
		return hosted, r.unreadable(hosted.Project, err)
	}
	return hosted, nil
}

func (r *Remotes) unreadable(project forge.Project, err error) error {
	return r.Explain(fmt.Errorf("the token cannot read %s on its forge: %w", project.Path, err))
}

// CheckRights fails if the token for a repository is known to lack what a use needs. It changes nothing there.
func (r *Remotes) CheckRights(ctx context.Context, address string, use forge.Use) error {
	hosted, err := r.readRepository(ctx, address)
	if err != nil {
		return err
	}
	return r.checkRights(ctx, hosted, use)
}

func (r *Remotes) checkRights(ctx context.Context, hosted hostedRepository, use forge.Use) error {
	lacking, err := hosted.client.Lacks(ctx, hosted.Repository, use)
	pushesWithToken := strings.HasPrefix(hosted.address, "http")
	switch {
	case err != nil:
		return r.unreadable(hosted.Project, err)
	case hosted.ReadOnly && pushesWithToken:
		return fmt.Errorf("the token cannot write to %s, as its account may only read", hosted.Path)
	case len(lacking) > 0:
		return fmt.Errorf("the token cannot write to %s: it lacks %s", hosted.Path, strings.Join(lacking, ", "))
	}
	if err := r.tryPush(ctx, hosted.address); err != nil {
		return r.Explain(fmt.Errorf("the token cannot write to %s: %w", hosted.Path, err))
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
