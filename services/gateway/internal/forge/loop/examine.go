package loop

import (
	"context"
	"fmt"

	"github.com/greenlight/greenlight/services/gateway/internal/forge"
)

// An Examination is what a token was found to be good for.
type Examination struct {
	Account string
	// Checks says why CI's results cannot be read. Only rounds need them.
	Checks error
}

// Examine makes the reads that each poll of a repository needs.
func Examine(ctx context.Context, project forge.Project) (found Examination, err error) {
	client, err := project.Client()
	if err != nil {
		return found, err
	}
	repository, err := client.Repository(ctx)
	if err != nil {
		return found, fmt.Errorf("the token cannot read the repository: %w", err)
	}
	self, err := client.Self(ctx)
	if err != nil {
		return found, fmt.Errorf("the token cannot read its own account: %w", err)
	}
	if _, err := client.Comments(ctx, repository.Now); err != nil {
		return found, fmt.Errorf("the token cannot read comments: %w", err)
	}
	if _, err := client.OpenPulls(ctx); err != nil {
		return found, fmt.Errorf("the token cannot read pull requests: %w", err)
	}
	if _, err := client.IsWriter(ctx, self); err != nil {
		return found, fmt.Errorf("the token cannot ask who may write: %w", err)
	}
	tip, err := client.Tip(ctx, repository.DefaultBranch)
	if err == nil {
		_, err = client.Checks(ctx, tip)
	}
	return Examination{Account: self.Name, Checks: err}, nil
}
