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
func (s site) runCheckOnChange(ctx context.Context, r room, way *network, command string, timeout time.Duration) (*pb.CheckResult, error) {
	onCommit, err := s.runCheck(ctx, r, way, command, timeout)
	if err != nil || !runs.Passed(onCommit) || len(s.files.Changes()) == 0 {
		return onCommit, err
	}
	// The check's own text comes first, as a makefile may have targets that it never runs.
	use := uncommitted.UseBy(command)
	if !use.Checks {
		use = uncommitted.UseBy(hooks.ScriptsOf(command, s.readFromWorkdir))
	}
	if !use.Checks || use.Forbids {
		return onCommit, nil
	}
	reset := "--intent-to-add" // so that a diff has the new files too
	if use.Staged {
		reset = "--soft"
	}
	if err := runGit(ctx, r.Box, openCommitScript, []string{"GREENLIGHT_RESET=" + reset}); err != nil {
		return nil, err
	}
	if err := s.startServices(ctx, r); err != nil {
		return nil, err
	}
	way.note("running "+command+" again, with the change uncommitted", true)
	result, err := s.runCheck(ctx, r, way, command, timeout)
	if err != nil {
		return nil, err
	}
	return result, runGit(ctx, r.Box, closeCommitScript, nil)
}

func (s site) readFromWorkdir(name string) string {
	return s.files.Text(path.Join(s.environment.GetWorkdir(), name))
}
