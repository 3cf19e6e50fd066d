package environment

import (
	"context"
	"slices"
	"time"

	guestv1 "github.com/greenlight/greenlight/gen/greenlight/guest/v1"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/services/executor/internal/compound"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

// execWatched runs a command, and also gives its lines and stages that failed with no effect on its exit code.
func execWatched(ctx context.Context, box *sandbox.Box, command sandbox.Command) (exit *guestv1.Exit, failedLines []string, err error) {
	if compound.Watch(command.Shell, "").ListMarks == "" {
		exit, err = box.Exec(ctx, command)
		return exit, nil, err
	}
	// No report is wanted, only the empty folder, for the marks.
	dir, err := box.BeginReports(ctx, map[string][]byte{"setup": nil}, 0)
	if err != nil {
		return nil, nil, err
	}
	script := compound.Watch(command.Shell, dir)
	command.Shell = script.Text
	exit, err = box.Exec(ctx, command)
	if err != nil {
		return nil, nil, err
	}
	if _, err := box.EndReports(ctx); err != nil {
		return nil, nil, err
	}
	marks, err := ListMarks(ctx, box, script)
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

// maxMarks bounds the list of the lines and stages that failed.
const maxMarks = 1 << 20

// ListMarks finds out which lines and stages of a compound command failed.
func ListMarks(ctx context.Context, box *sandbox.Box, script compound.Script) ([]byte, error) {
	if script.ListMarks == "" {
		return nil, nil
	}
	exit, err := box.Exec(ctx, sandbox.Command{Shell: script.ListMarks, Timeout: time.Minute, MaxOutput: maxMarks})
	if err != nil {
		return nil, err
	}
	result := ResultOf(script.ListMarks, exit)
	if !runs.Passed(result) {
		return nil, SetupErrorf("the record of a check's lines cannot be read: %s", result.GetOutput())
	}
	return exit.GetOutput(), nil
}
