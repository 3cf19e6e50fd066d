package delivery

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/merge"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/tree"
)

// A Committer turns change sets into diffs and commits.
type Committer struct {
	Identity Identity
	Sources  tree.Cache
	Blobs    interface {
		BlobReader
		Put(ctx context.Context, scope string, content io.ReadSeeker) (*pb.Blob, error)
		Head(ctx context.Context, blob *pb.Blob, n int) ([]byte, error)
		PutMessage(ctx context.Context, scope string, m proto.Message) (*pb.Blob, error)
	}
}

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

// Deliver does the job of that name: it commits the approved tree. The commit is the same however often it is tried.
func (c Committer) Deliver(ctx context.Context, work *queue.Work) (*pb.JobResult, error) {
	run := work.Run()
	delivery := new(pb.Delivery)
	err := c.withTree(ctx, run, work.Record.GetChanges(), func(repo repository, treeID string) error {
		if err := checkResolved(ctx, repo, run, treeID); err != nil {
			return err
		}
		return c.withParents(ctx, repo, run, func(parents []string) (err error) {
			delivery.Commit, err = c.commitApproved(ctx, repo, run, treeID, parents)
			if err != nil {
				return err
			}
			delivery.Bundle, err = c.storeBundle(ctx, repo, run, delivery.GetCommit())
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	return &pb.JobResult{Value: &pb.JobResult_Delivery{Delivery: delivery}}, nil
}

// withTree holds a change set to the approved plans again, whatever the executor said of it, and gives its git tree to use.
func (c Committer) withTree(ctx context.Context, run *pb.Run, changes *pb.Blob, use func(repo repository, treeID string) error) error {
	view, err := c.Sources.View(ctx, run.GetSource(), changes)
	if err != nil {
		return err
	}
	defer view.Close()
	if err := view.Check(tree.ScopeOf(run)); err != nil {
		return fmt.Errorf("%w: %w", errRefused, err)
	}
	repo, remove, err := openRepository(ctx, view.Base)
	if err != nil {
		return err
	}
	defer remove()
	treeID, err := repo.writeTree(ctx, view.Changes())
	if err != nil {
		return err
	}
	return use(repo, treeID)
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

// commitApproved commits a tree if it is the one that the run's last decision approved.
func (c Committer) commitApproved(ctx context.Context, repo repository, run *pb.Run, treeID string, parents []string) (string, error) {
	decisions := run.GetDecisions()
	approval := decisions[len(decisions)-1]
	if approval.GetAnswer() != pb.Answer_ANSWER_APPROVE || approval.GetDigest() != treeID {
		return "", queue.Stop(pb.Cause_CAUSE_INTERNAL, "the work gives tree %s, which is not the one that was approved", treeID)
	}
	return c.Identity.commit(ctx, repo.Repo, newCommit{
		tree:    treeID,
		parents: parents,
		message: report.CommitMessage(run, approval),
		author:  run.GetSpec().GetAuthor(),
		time:    approval.GetTime().AsTime(),
	})
}

// storeBundle stores the run's branch at a commit, less what its submitter already has.
func (c Committer) storeBundle(ctx context.Context, repo repository, run *pb.Run, commit string) (*pb.Blob, error) {
	ref := "refs/heads/" + run.GetSpec().GetBranch()
	if _, err := repo.Run(ctx, "update-ref", ref, commit); err != nil {
		return nil, err
	}
	args := []string{"bundle", "create", "--quiet", "-", ref}
	head := run.GetSource().GetHead()
	if head != "" {
		args = append(args, "^"+head)
	}
	return c.storeOutput(ctx, repo, run, args...)
}

// storeOutput stores what a git command prints.
func (c Committer) storeOutput(ctx context.Context, repo repository, run *pb.Run, args ...string) (*pb.Blob, error) {
	file, err := os.Create(filepath.Join(repo.Dir, "output"))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := repo.Pipe(ctx, nil, file, args...); err != nil {
		return nil, err
	}
	return c.Blobs.Put(ctx, run.GetId(), file)
}
