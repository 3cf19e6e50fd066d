package merge

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/git"
	"github.com/greenlight/greenlight/internal/runs"
)

// Unknown is the drift of work about whose base nothing could be found out.
func Unknown(branch, format string, args ...any) *pb.Drift {
	return &pb.Drift{Branch: branch, Reason: strings.ToValidUTF8(fmt.Sprintf(format, args...), "?")}
}

// NoBranch is the drift of a run that has no Upstream.branch.
func NoBranch() *pb.Drift {
	return Unknown("", "the run names no branch that it started from")
}

// Unmoved is the drift of work whose base branch stands where it did.
func Unmoved(branch, tip string) *pb.Drift {
	return &pb.Drift{State: pb.DriftState_DRIFT_STATE_UP_TO_DATE, Branch: branch, Tip: tip}
}

// A Comparison sets a run's work against the tip of its base branch.
type Comparison struct {
	// Repo is a bare repository of the caller's own, with the history of Tip.
	Repo git.Repo
	Run  *pb.Run
	// Branch is the base branch's full name, and Tip its commit.
	Branch, Tip string
	// OwnTip is where the run's own branch stands, if Repo has it.
	OwnTip string
	// Patch writes the run's patch. It is called only if Repo lacks the work.
	Patch func(io.Writer) error
}

// Drift never fails. What it cannot find out is unknown in the result.
func (c Comparison) Drift(ctx context.Context) *pb.Drift {
	drift := &pb.Drift{State: pb.DriftState_DRIFT_STATE_MOVED, Branch: c.Branch, Tip: c.Tip}
	if err := c.fill(ctx, drift); err != nil {
		drift.Reason = strings.ToValidUTF8(err.Error(), "?")
	}
	if ctx.Err() != nil { // any of git's answers may have been cut short
		return &pb.Drift{State: pb.DriftState_DRIFT_STATE_MOVED, Branch: c.Branch, Tip: c.Tip, Reason: "git did not finish in time"}
	}
	return drift
}

func (c Comparison) fill(ctx context.Context, drift *pb.Drift) error {
	upstream := runs.Upstream(c.Run).GetCommit()
	if c.Repo.Commit(ctx, upstream) == "" {
		return lacksCommit(upstream)
	}
	delivered := c.deliveredTip(ctx)
	taken := []string{upstream}
	if delivered != "" {
		taken = append(taken, delivered)
	}
	base := c.Run.GetSource().GetBase()
	if !runs.BuildsOnUpstream(c.Run) && c.Repo.Commit(ctx, base) != "" { // a person may have merged the base into that branch
		taken = append(taken, base)
	}
	count, err := c.Repo.Run(ctx, append([]string{"rev-list", "--count", c.Tip, "--not"}, taken...)...)
	if err != nil {
		return err
	}
	behind, _ := strconv.ParseUint(count, 10, 32)
	drift.Behind = uint32(behind)
	drift.Rewritten = !c.Repo.IsAncestor(ctx, upstream, c.Tip)

	switch {
	case delivered != "" && c.Repo.IsAncestor(ctx, delivered, c.Tip):
		drift.State = pb.DriftState_DRIFT_STATE_CONTAINED
		return nil
	case behind == 0 && !drift.GetRewritten():
		drift.State = pb.DriftState_DRIFT_STATE_UP_TO_DATE
		return nil
	}
	merged, err := c.merge(ctx, delivered, drift.GetRewritten())
	if err != nil {
		return err
	}
	unchanged, err := c.Repo.Run(ctx, "rev-parse", c.Tip+"^{tree}")
	if err != nil {
		return err
	}
	drift.Conflicts = runs.ConflictPaths(merged.Conflicts)
	switch {
	case len(merged.Conflicts) > 0:
		drift.State = pb.DriftState_DRIFT_STATE_CONFLICTS
	case merged.Tree == unchanged:
		drift.State = pb.DriftState_DRIFT_STATE_CONTAINED
	default:
		drift.State = pb.DriftState_DRIFT_STATE_CLEAN
	}
	return nil
}

func lacksCommit(commit string) error {
	return fmt.Errorf("the repository lacks commit %.10s, on which the work builds", commit)
}

// deliveredTip is the newest commit at hand that holds the delivered work, or "".
func (c Comparison) deliveredTip(ctx context.Context) string {
	commit := c.Run.GetDelivery().GetCommit()
	if commit == "" {
		return ""
	}
	if c.OwnTip != "" && c.Repo.IsAncestor(ctx, commit, c.OwnTip) {
		return c.OwnTip
	}
	return c.Repo.Commit(ctx, commit)
}

func (c Comparison) merge(ctx context.Context, delivered string, rewritten bool) (Result, error) {
	base, upstream := c.Run.GetSource().GetBase(), runs.Upstream(c.Run).GetCommit()
	sides := Sides{Ancestor: upstream, Work: delivered, Base: c.Tip}
	if delivered != "" {
		if !rewritten {
			sides.Ancestor = ForkPoint(ctx, c.Repo, delivered, c.Tip, upstream)
		}
		return Trees(ctx, c.Repo, sides)
	}

	var patch bytes.Buffer
	if err := c.Patch(&patch); err != nil {
		return Result{}, err
	}
	hasBase := c.Repo.Commit(ctx, base) != ""
	if !hasBase && c.Run.GetSource().GetUncommittedFiles() > 0 && runs.BuildsOnUpstream(c.Run) {
		return c.applyToTip(ctx, &patch)
	}
	if !hasBase {
		return Result{}, lacksCommit(base)
	}
	index, err := c.index(ctx, base)
	if err != nil {
		return Result{}, err
	}
	if err := index.Pipe(ctx, &patch, nil, "apply", "--cached", "--whitespace=nowarn"); err != nil {
		return Result{}, err
	}
	if runs.BuildsOnUpstream(c.Run) {
		sides.Ancestor = base
	} else if !rewritten {
		sides.Ancestor = ForkPoint(ctx, c.Repo, base, c.Tip, upstream)
	}
	sides.Work, err = index.Run(ctx, "write-tree")
	if err != nil {
		return Result{}, err
	}
	return Trees(ctx, c.Repo, sides)
}

// applyToTip stands in for a merge if the work builds on uncommitted files, which only the gateway has as a commit.
func (c Comparison) applyToTip(ctx context.Context, patch io.Reader) (Result, error) {
	index, err := c.index(ctx, c.Tip)
	if err != nil {
		return Result{}, err
	}
	failure := index.Pipe(ctx, patch, nil, "apply", "--cached", "--3way", "--whitespace=nowarn")
	if failure == nil {
		tree, err := index.Run(ctx, "write-tree")
		return Result{Tree: tree}, err
	}
	entries, err := index.List(ctx, "ls-files", "--unmerged", "-z")
	if err != nil || len(entries) == 0 {
		return Result{}, errors.New("the work builds on files that were not committed")
	}
	var result Result
	for _, path := range slices.Sorted(maps.Keys(readStages(entries))) {
		result.Conflicts = append(result.Conflicts, &pb.Conflict{Path: strings.ToValidUTF8(path, "?")})
	}
	return result, nil
}

// index is the repository with an index that holds a commit's files.
func (c Comparison) index(ctx context.Context, commit string) (git.Repo, error) {
	index := c.Repo.WithIndex(filepath.Join(c.Repo.Dir, "drift.index"))
	_, err := index.Run(ctx, "read-tree", commit)
	return index, err
}

// ForkPoint is where a delivered branch parts from its base's tip. That is past the commit which the
// run knows of, if a person has merged the base since. known stands in where the history is cut off.
func ForkPoint(ctx context.Context, repo git.Repo, branch, tip, known string) string {
	fork, err := repo.Run(ctx, "merge-base", branch, tip)
	if err != nil {
		return known
	}
	if repo.IsAncestor(ctx, fork, known) && repo.IsAncestor(ctx, known, tip) {
		return known
	}
	return fork
}
