package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/source"
	"github.com/greenlight/greenlight/internal/tree"
)

// handle does the gateway's own jobs.
func (g *Gateway) handle(ctx context.Context, work *queue.Work) (*pb.JobResult, error) {
	switch work.Job().GetKind() {
	case pb.JobKind_JOB_KIND_INSPECT:
		return g.inspect(ctx, work)
	case pb.JobKind_JOB_KIND_PUBLISH: // queued under stored format 1, which had no queue for these
		return g.publish(ctx, work)
	default:
		return g.withTree(ctx, work, work.Record.GetChanges(), repository.deliver)
	}
}

func (g *Gateway) inspect(ctx context.Context, work *queue.Work) (*pb.JobResult, error) {
	result, err := g.withTree(ctx, work, work.Record.GetExecution().GetChanges(), repository.diff)
	if errors.Is(err, errRefused) {
		again := &pb.Execution{Interruption: &pb.Execution_Replan{Replan: strings.ToValidUTF8(err.Error(), "?")}}
		return &pb.JobResult{Value: &pb.JobResult_Execution{Execution: again}}, nil
	}
	return result, err
}

// A treeJob is what a job does with the git tree of a change set.
type treeJob func(repo repository, ctx context.Context, work *queue.Work, id string) (*pb.JobResult, error)

// withTree holds a change set to the approved plans again, whatever the executor said of it, and gives its git tree to use.
func (g *Gateway) withTree(ctx context.Context, work *queue.Work, changes *pb.Blob, use treeJob) (*pb.JobResult, error) {
	view, err := g.Sources.View(ctx, work.Run().GetSource(), changes)
	if err != nil {
		return nil, err
	}
	defer view.Close()
	if err := view.Check(tree.ScopeOf(work.Run())); err != nil {
		return nil, fmt.Errorf("%w: %w", errRefused, err)
	}
	repo, remove, err := openRepository(ctx, view.Base)
	if err != nil {
		return nil, err
	}
	defer remove()
	id, err := repo.writeTree(ctx, view.Changes())
	if err != nil {
		return nil, err
	}
	return use(repo, ctx, work, id)
}

// diff runs with no work tree, so no .gitattributes can hide a change from its reviewer.
func (r repository) diff(ctx context.Context, work *queue.Work, id string) (*pb.JobResult, error) {
	execution := work.Record.GetExecution()
	diff := &pb.Diff{Tree: id, Scratch: execution.GetScratch(), Dropped: execution.GetDropped()}
	base := r.base.Manifest.Base
	result := &pb.JobResult{Value: &pb.JobResult_Diff{Diff: diff}}
	fields, err := r.List(ctx, "diff-tree", "-r", "-z", "--raw", "--numstat", base, id)
	if err != nil || len(fields) == 0 {
		return result, err
	}
	// Two fields for each file's status and name, then one for each file's counts.
	n := len(fields) / 3
	for i := range n {
		kind, counts := fields[2*i], strings.SplitN(fields[2*n+i], "\t", 3)
		added, _ := strconv.Atoi(counts[0])
		removed, _ := strconv.Atoi(counts[1])
		diff.Files = append(diff.Files, &pb.FileStat{
			Path: fields[2*i+1], Added: uint32(added), Removed: uint32(removed), Binary: counts[0] == "-",
			Created: strings.HasSuffix(kind, "A"), Deleted: strings.HasSuffix(kind, "D"),
		})
	}
	diff.Patch, err = r.output(ctx, work, "diff-tree", "--patch", "--binary", "--find-renames", base, id)
	return result, err
}

// deliver makes the same commit however often it is tried.
func (r repository) deliver(ctx context.Context, work *queue.Work, id string) (*pb.JobResult, error) {
	run := work.Run()
	approval := run.GetDecisions()[len(run.GetDecisions())-1]
	if approval.GetAnswer() != pb.Answer_ANSWER_APPROVE || approval.GetDigest() != id {
		return nil, queue.Stop(pb.Cause_CAUSE_INTERNAL, "the work gives tree %s, which is not the one that was approved", id)
	}
	name, address, _ := strings.Cut(strings.TrimSuffix(run.GetSpec().GetAuthor(), ">"), " <")
	author := r.As(cmp.Or(name, source.AuthorName), cmp.Or(address, source.AuthorEmail), approval.GetTime().AsTime())
	commit, err := author.Feed(ctx, commitMessage(run, approval), "commit-tree", "-p", run.GetSource().GetBase(), id)
	if err != nil {
		return nil, err
	}
	ref := "refs/heads/" + run.GetSpec().GetBranch()
	if _, err := r.Run(ctx, "update-ref", ref, commit); err != nil {
		return nil, err
	}
	args := []string{"bundle", "create", "--quiet", "-", ref}
	if head := run.GetSource().GetHead(); head != "" {
		args = append(args, "^"+head)
	}
	bundle, err := r.output(ctx, work, args...)
	return &pb.JobResult{Value: &pb.JobResult_Delivery{Delivery: &pb.Delivery{Commit: commit, Bundle: bundle}}}, err
}

// output stores what a git command prints.
func (r repository) output(ctx context.Context, work *queue.Work, args ...string) (*pb.Blob, error) {
	file, err := os.Create(filepath.Join(r.Dir, "output"))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := r.Pipe(ctx, nil, file, args...); err != nil {
		return nil, err
	}
	return work.Bus.Put(ctx, work.Run().GetId(), file)
}
