package executor

import (
	"context"
	"slices"

	guestv1 "github.com/greenlight/greenlight/gen/greenlight/guest/v1"
	"github.com/greenlight/greenlight/services/executor/internal/compound"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

// execWatched runs a command, and also gives its lines and stages that failed with no effect on its exit code.
func execWatched(ctx context.Context, box *sandbox.Box, command sandbox.Command) (exit *guestv1.Exit, failedLines []string, err error) {
	if compound.Watch(command.Shell, "").ListMarks == "" {
		exit, err = box.Exec(ctx, command)
		return exit, nil, err
	}
	// A collection gives an empty folder for the marks.
	folder, err := box.Collect(ctx, map[string][]byte{"setup": nil}, 0)
	if err != nil {
		return nil, nil, err
	}
	script := compound.Watch(command.Shell, string(folder.GetContent()))
	command.Shell = script.Text
	exit, err = box.Exec(ctx, command)
	if err != nil {
		return nil, nil, err
	}
	if _, err := box.Collect(ctx, nil, 0); err != nil {
		return nil, nil, err
	}
	marks, err := listMarks(ctx, session{Box: box}, script)
	if err != nil {
		return nil, nil, err
	}
	// A doubtful failure counts too, since only one that the change has brought about does any harm.
	failed, doubtful := script.Failures(marks, exit.GetOutput())
	for _, part := range slices.Concat(failed, doubtful) {
		failedLines = append(failedLines, part.GetCommand())
	}
	return exit, failedLines, nil
}

// checkFailedLines lets a line of setup fail on the base, where the user can see it. One that fails only on the
// change, such as a build or a generator, would leave the checks to test what was made from the old code.
func (p preparation) checkFailedLines(ctx context.Context, lines []string, output string) error {
	for _, line := range lines {
		if len(p.changes) == 0 {
			p.work.Journal.Note(ctx, "setup went on after `"+line+"` failed", false)
		} else if !slices.Contains(p.failedOnBase, line) {
			return setupErrorf("setup `%s` failed, as it does not without the change\n%s", line, output)
		}
	}
	return nil
}
