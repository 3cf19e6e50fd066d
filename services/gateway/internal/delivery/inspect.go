package delivery

import (
	"context"
	"errors"
	"strconv"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/merge"
	"github.com/greenlight/greenlight/internal/queue"
)

// Inspect does the job of that name: it gives the diff of an execution's changes, or asks for a new plan if they are refused.
func (c Committer) Inspect(ctx context.Context, work *queue.Work) (*pb.JobResult, error) {
	run, execution := work.Run(), work.Record.GetExecution()
	diff := &pb.Diff{Scratch: execution.GetScratch(), Dropped: execution.GetDropped()}
	err := c.withTree(ctx, run, execution.GetChanges(), func(repo repository, treeID string) error {
		err := c.describe(ctx, repo, run, treeID, diff)
		if err != nil || len(diff.GetFiles()) == 0 {
			return err
		}
		diff.SinceLast, err = c.interdiff(ctx, run, repo, work.Record.GetShownDiff(), treeID)
		return err
	})
	if errors.Is(err, errRefused) {
		replan := &pb.Execution_Replan{Replan: strings.ToValidUTF8(err.Error(), "?")}
		return &pb.JobResult{Value: &pb.JobResult_Execution{Execution: &pb.Execution{Interruption: replan}}}, nil
	}
	if err != nil {
		return nil, err
	}
	return &pb.JobResult{Value: &pb.JobResult_Diff{Diff: diff}}, nil
}

// describe fills in how a tree differs from a run's base.
func (c Committer) describe(ctx context.Context, repo repository, run *pb.Run, treeID string, diff *pb.Diff) (err error) {
	diff.Tree = treeID
	diff.Unresolved, diff.UntouchedConflicts, err = merge.Inspect(ctx, repo.Repo, run, treeID)
	if err != nil {
		return err
	}
	base := repo.base.Manifest.Base
	diff.Files, err = repo.fileStats(ctx, base, treeID)
	if err != nil || len(diff.GetFiles()) == 0 {
		return err
	}
	diff.Patch, err = c.storePatch(ctx, repo, run, base, treeID)
	return err
}

// storePatch runs git with no work tree, so no .gitattributes can hide a change from its reviewer.
func (c Committer) storePatch(ctx context.Context, repo repository, run *pb.Run, from, to string) (*pb.Blob, error) {
	return c.storeOutput(ctx, repo, run, "diff-tree", "--patch", "--binary", "--find-renames", from, to)
}

// fileStats says how each file differs between two trees.
func (r repository) fileStats(ctx context.Context, from, to string) ([]*pb.FileStat, error) {
	fields, err := r.List(ctx, "diff-tree", "-r", "-z", "--raw", "--numstat", from, to)
	if err != nil {
		return nil, err
	}
	// Git prints two fields for each file, its status and its name, and then one for each file, with its counts.
	files := len(fields) / 3
	raw, numstat := fields[:2*files], fields[2*files:]
	var stats []*pb.FileStat
	for i := range files {
		change, name := raw[2*i], raw[2*i+1]
		counts := strings.SplitN(numstat[i], "\t", 3)
		added, _ := strconv.Atoi(counts[0]) // both are "-" for a binary file
		removed, _ := strconv.Atoi(counts[1])
		stats = append(stats, &pb.FileStat{
			Path:    name,
			Added:   uint32(added),
			Removed: uint32(removed),
			Binary:  counts[0] == "-",
			Created: strings.HasSuffix(change, "A"),
			Deleted: strings.HasSuffix(change, "D"),
		})
	}
	return stats, nil
}
