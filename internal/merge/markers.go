package merge

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/git"
	"github.com/greenlight/greenlight/internal/runs"
)

// labels stand in a merge's conflict markers. They name the new base, so no file that was written before the merge has them.
type labels struct{ work, base string }

func labelsFor(base string) labels {
	return labels{work: fmt.Sprintf("work-before-%.10s", base), base: fmt.Sprintf("new-base-%.10s", base)}
}

// markerLike matches the lines that git writes around a conflict. They are one longer where a file was renamed too.
var markerLike = regexp.MustCompile(`(?m)^((<{7,8}|\|{7,8}|>{7,8})( .*)?|={7,8})\r?$`)

func countMarkerLike(ctx context.Context, repo git.Repo, blob string) (int, error) {
	if blob == "" {
		return 0, nil
	}
	content, err := repo.Run(ctx, "cat-file", "blob", blob)
	return len(markerLike.FindAllStringIndex(content, -1)), err
}

// Inspect says what a tree has made of the conflicts of a run's merge: which files
// still hold markers, and which paths of those with none are just as git left them.
//
// A marker with the merge's label counts in any file. One without counts in a file whose conflict is open,
// if that has more such lines than the two sides gave it: a heading's underline or a test's data may look the same.
func Inspect(ctx context.Context, repo git.Repo, run *pb.Run, tree string) (unresolved, untouched []string, err error) {
	conflicts := run.GetMerge().GetConflicts()
	if len(conflicts) == 0 {
		return nil, nil, nil
	}
	unresolved, err = findLabelled(ctx, repo, tree, labelsFor(run.GetSource().GetBase()))
	if err != nil {
		return nil, nil, err
	}
	blobs, err := Blobs(ctx, repo, tree, runs.ConflictPaths(conflicts))
	if err != nil {
		return nil, nil, err
	}
	for _, conflict := range conflicts {
		path := conflict.GetPath()
		lines, err := countMarkerLike(ctx, repo, blobs[path])
		switch {
		case err != nil:
			return nil, nil, err
		case slices.Contains(unresolved, path):
		case !conflict.GetClosed() && lines > int(conflict.GetMarkerLikeLines()):
			unresolved = append(unresolved, path)
		case blobs[path] == conflict.GetBlob():
			untouched = append(untouched, path)
		}
	}
	slices.Sort(unresolved)
	return unresolved, untouched, nil
}

func findLabelled(ctx context.Context, repo git.Repo, tree string, names labels) ([]string, error) {
	found, err := repo.List(ctx, "grep", "--files-with-matches", "-z", "--fixed-strings",
		"-e", "<<<<<<< "+names.work, "-e", ">>>>>>> "+names.base, tree)
	exit, exited := errors.AsType[*exec.ExitError](err)
	if exited && exit.ExitCode() == 1 { // nothing matches
		return nil, nil
	}
	for i, name := range found {
		found[i] = strings.TrimPrefix(name, tree+":")
	}
	return found, err
}
