package executor

import (
	"context"
	"path"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/uncommitted"
	"github.com/greenlight/greenlight/services/executor/internal/hooks"
)

// openCommitScript takes back the commit of commitScript, in the way that GREENLIGHT_RESET says.
const openCommitScript = gitPrelude + `
if [ -s .git/greenlight-parent ]; then
  read -r parent <.git/greenlight-parent
  own_git rev-parse HEAD >.git/greenlight-commit
  own_git reset --quiet "$GREENLIGHT_RESET" "$parent" --
fi
`

// closeCommitScript brings that commit back.
const closeCommitScript = gitPrelude + `
if [ -s .git/greenlight-commit ]; then
  read -r commit <.git/greenlight-commit
  own_git reset --quiet "$commit" --
  own_git update-index -q --ignore-submodules --refresh || true
fi
`

// runCheckOnChange runs a check on the commit. One that looks only at uncommitted work has then seen nothing,
// so it must also pass with the change uncommitted.
func (f factory) runCheckOnChange(
	ctx context.Context, sess session, egress *network, command string, timeout time.Duration,
) (*pb.CheckResult, error) {
	onCommit, err := f.runCheck(ctx, sess, egress, command, timeout)
	if err != nil || !runs.Passed(onCommit) || len(f.files.Changes()) == 0 {
		return onCommit, err
	}
	// The check's own text comes first, as a makefile may have targets that it never runs.
	use := uncommitted.UseBy(command)
	if !use.Checks {
		use = uncommitted.UseBy(hooks.ScriptsOf(command, f.readFromWorkdir))
	}
	if !use.Checks || use.Forbids {
		return onCommit, nil
	}
	reset := "--intent-to-add" // so that a diff has the new files too
	if use.Staged {
		reset = "--soft"
	}
	if err := runGit(ctx, sess.Box, openCommitScript, []string{"GREENLIGHT_RESET=" + reset}); err != nil {
		return nil, err
	}
	if err := f.startServices(ctx, sess); err != nil {
		return nil, err
	}
	egress.note("running "+command+" again, with the change uncommitted", true)
	result, err := f.runCheck(ctx, sess, egress, command, timeout)
	if err != nil {
		return nil, err
	}
	return result, runGit(ctx, sess.Box, closeCommitScript, nil)
}

func (f factory) readFromWorkdir(name string) string {
	return f.files.Text(path.Join(f.environment.GetWorkdir(), name))
}
