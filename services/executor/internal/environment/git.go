package environment

import (
	"archive/tar"
	"cmp"
	"context"
	"net/mail"
	"strings"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/source"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
	"github.com/greenlight/greenlight/services/executor/internal/workspace"
)

// changedPaths lists, for git, the paths of a change set.
const changedPaths = ".git/greenlight-paths"

// gitPrelude ends a script at once where there is no git that can read the repository. No check can ask it there.
const gitPrelude = `set -e
export GIT_DIR=.git GIT_WORK_TREE=.
if ! git rev-parse --verify --quiet HEAD >/dev/null 2>&1; then
  rm -f ` + changedPaths + ` && rmdir .git || true # if setup has removed .git, it stays removed
  exit 0
fi
own_git() { git -c core.hooksPath=/dev/null -c core.fsmonitor= -c core.safecrlf=false -c commit.gpgSign=false "$@"; }
`

// commitScript also notes each file's times in the index, as a checkout does, or `git diff-index` would call all changed.
const commitScript = gitPrelude + `
if [ -s ` + changedPaths + ` ]; then
  own_git update-index --add --remove --replace -z --stdin <` + changedPaths + `
  tree=$(own_git write-tree)
  commit=$(own_git commit-tree -p HEAD -m "$GREENLIGHT_SUBJECT" "$tree")
  own_git rev-parse HEAD >.git/greenlight-parent
  own_git update-ref HEAD "$commit"
fi
own_git update-index -q --ignore-submodules --refresh || true
`

// uncommitScript has nothing to undo if git came only after commitScript, as when setup installs it.
const uncommitScript = gitPrelude + `
if [ -s .git/greenlight-parent ]; then
  read -r parent <.git/greenlight-parent
  own_git reset --quiet "$parent" --
fi
`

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

// Commit makes a sandbox look like CI's checkout of the commit that delivers the factory's changes.
func (f Factory) Commit(ctx context.Context, session *Session) error {
	return f.commit(ctx, session.Box, f.Files.Changes())
}

// Uncommit takes back Factory.Commit, and leaves the changes in the files. If staged is set, they are in the index too.
func (s *Session) Uncommit(ctx context.Context, staged bool) error {
	reset := "--intent-to-add" // so that a diff has the new files too
	if staged {
		reset = "--soft"
	}
	return runGit(ctx, s.Box, openCommitScript, []string{"GREENLIGHT_RESET=" + reset})
}

// Recommit undoes Uncommit.
func (s *Session) Recommit(ctx context.Context) error {
	return runGit(ctx, s.Box, closeCommitScript, nil)
}

// commit commits some changes that the sandbox holds.
func (f Factory) commit(ctx context.Context, box *sandbox.Box, changes []*pb.Change) error {
	var paths strings.Builder
	for _, change := range changes {
		paths.WriteString(change.GetPath() + "\x00")
	}
	list := &pb.Change{Path: changedPaths, Mode: pb.FileMode_FILE_MODE_REGULAR, Content: []byte(paths.String())}
	err := box.Unpack(ctx, nil, func(w *tar.Writer) error { return workspace.AddChanges(w, []*pb.Change{list}) })
	if err != nil {
		return err
	}
	return runGit(ctx, box, commitScript, commitVariables(f.work.Run()))
}

// commitVariables depend on the run alone, so that the same files give the same commit in each of its sandboxes.
func commitVariables(run *pb.Run) []string {
	subject, _, _ := strings.Cut(strings.TrimSpace(run.GetSpec().GetTask()), "\n")
	variables := []string{"GREENLIGHT_SUBJECT=" + prose.Line(subject)}
	author, _ := mail.ParseAddress(run.GetSpec().GetAuthor())
	if author == nil || author.Name == "" {
		author = &mail.Address{Name: source.AuthorName, Address: source.AuthorEmail}
	}
	date := run.GetCreateTime().AsTime().Format(time.RFC3339)
	for _, role := range []string{"GIT_AUTHOR_", "GIT_COMMITTER_"} {
		variables = append(variables, role+"NAME="+author.Name, role+"EMAIL="+author.Address, role+"DATE="+date)
	}
	return variables
}

func runGit(ctx context.Context, box *sandbox.Box, script string, variables []string) error {
	exit, err := box.Exec(ctx, sandbox.Command{Shell: script, Env: variables, Timeout: minSetupTime, MaxOutput: 2 << 10})
	if err != nil {
		return err
	}
	result := ResultOf(script, exit)
	if !runs.Passed(result) {
		return SetupErrorf("git cannot commit the change in the sandbox: %s", cmp.Or(result.GetOutput(), runs.Ending(result)))
	}
	return nil
}
