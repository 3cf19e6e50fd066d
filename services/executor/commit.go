package executor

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

// commit makes a sandbox that holds some changes look like CI's checkout of the commit that delivers them.
func (f factory) commit(ctx context.Context, box *sandbox.Box, changes []*pb.Change) error {
	var paths strings.Builder
	for _, change := range changes {
		paths.WriteString(change.GetPath() + "\x00")
	}
	list := &pb.Change{Path: changedPaths, Mode: pb.FileMode_FILE_MODE_REGULAR, Content: []byte(paths.String())}
	err := box.Unpack(ctx, nil, func(w *tar.Writer) error { return addChanges(w, []*pb.Change{list}) })
	if err != nil {
		return err
	}
	return runGit(ctx, box, commitScript, commitVariables(f.work.Run()))
}

// setUpOnCommit runs setup with the changes committed, as CI would, since a build may package only what git lists.
// Afterwards they are uncommitted again, which is how the model expects its work.
func (p preparation) setUpOnCommit(ctx context.Context, box *sandbox.Box, used inputs) error {
	if len(p.changes) == 0 {
		return p.setUp(ctx, box, used)
	}
	if err := p.commit(ctx, box, p.changes); err != nil {
		return err
	}
	if err := p.setUp(ctx, box, used); err != nil {
		return err
	}
	return runGit(ctx, box, uncommitScript, nil)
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
	result := checkResult(script, exit)
	if !runs.Passed(result) {
		return setupErrorf("git cannot commit the change in the sandbox: %s", cmp.Or(result.GetOutput(), runs.Ending(result)))
	}
	return nil
}
