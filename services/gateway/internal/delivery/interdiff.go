package delivery

import (
	"context"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// maxReplayedPatch is the largest earlier patch that is compared with, as it is held in memory.
const maxReplayedPatch = 16 << 20

// interdiff says how a tree differs from a diff that was shown before, or is nil if there is none to compare with.
// The earlier patch is replayed on today's base, so that what the base has changed meanwhile is on both sides.
func (c Committer) interdiff(ctx context.Context, run *pb.Run, repo repository, shown *pb.ShownDiff, treeID string) (*pb.Interdiff, error) {
	if shown == nil || shown.GetPatch().GetSize() > maxReplayedPatch {
		return nil, nil
	}
	patch, err := c.Blobs.Head(ctx, shown.GetPatch(), maxReplayedPatch)
	if err != nil {
		return nil, err
	}
	earlier := &replay{repo: repo, tree: repo.base.Manifest.Base}
	if err := earlier.apply(ctx, splitFiles(string(patch))); err != nil {
		return nil, err
	}
	since := &pb.Interdiff{From: shown, RedonePaths: slices.Compact(earlier.misfits)}
	since.Files, err = repo.fileStats(ctx, earlier.tree, treeID)
	if err != nil || len(since.GetFiles()) == 0 {
		return since, err
	}
	since.Patch, err = c.storePatch(ctx, repo, run, earlier.tree, treeID)
	return since, err
}

// A replay lays as much of a patch on a tree as fits.
type replay struct {
	repo repository
	tree string
	// misfits are the files that were left as they were.
	misfits []string
}

// apply halves a list that does not fit, so that a few conflicts among many files cost few calls of git.
func (r *replay) apply(ctx context.Context, parts []string) error {
	if len(parts) == 0 {
		return nil
	}
	fits, err := r.try(ctx, strings.Join(parts, ""))
	if fits || err != nil {
		return err
	}
	if len(parts) == 1 {
		return r.noteMisfit(ctx, parts[0])
	}
	half := len(parts) / 2
	if err := r.apply(ctx, parts[:half]); err != nil {
		return err
	}
	return r.apply(ctx, parts[half:])
}

// try applies all of a patch or none of it.
func (r *replay) try(ctx context.Context, patch string) (fits bool, err error) {
	index := r.repo.namedIndex("replayed")
	if _, err := index.Run(ctx, "read-tree", r.tree); err != nil {
		return false, err
	}
	_, err = index.Feed(ctx, patch, "apply", "--cached", "--3way", "--whitespace=nowarn")
	if isRejection(ctx, err) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	r.tree, err = index.Run(ctx, "write-tree")
	return true, err
}

func (r *replay) noteMisfit(ctx context.Context, part string) error {
	stat, err := r.repo.Feed(ctx, part, "apply", "--numstat", "-z")
	if err != nil {
		return err
	}
	fields := strings.SplitN(strings.TrimSuffix(stat, "\x00"), "\t", 3) // the lines added and removed, and the path
	r.misfits = append(r.misfits, strings.ToValidUTF8(fields[len(fields)-1], "?"))
	return nil
}
