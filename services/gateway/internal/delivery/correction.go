package delivery

import (
	"context"
	"errors"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
)

// PatchWork lays a patch, as a person saved it, on a run's work, or with replace on its base.
// It stores the outcome as one change set, and names the paths in that.
func (c Committer) PatchWork(ctx context.Context, record *pb.Record, saved []byte, replace bool) (*pb.Blob, []string, error) {
	patch, err := readSavedPatch(saved)
	if err != nil {
		return nil, nil, refusal.Invalid(err)
	}
	stored, paths, err := c.patchWork(ctx, record, patch, replace)
	if errors.Is(err, errRefused) {
		return nil, nil, refusal.Invalid(err)
	}
	return stored, paths, err
}

func (c Committer) patchWork(ctx context.Context, record *pb.Record, patch string, replace bool) (*pb.Blob, []string, error) {
	run := record.GetRun()
	var changes []*pb.Change
	err := c.withTree(ctx, run, record.GetChanges(), func(repo repository, work string) (err error) {
		changes, err = repo.correct(ctx, work, patch, replace)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	var paths []string
	for _, change := range changes {
		paths = append(paths, change.GetPath())
	}
	stored, err := c.Blobs.PutMessage(ctx, run.GetId(), &pb.ChangeSet{Changes: changes})
	if err != nil {
		return nil, nil, err
	}
	// No plan binds a person. Whatever else an inspection would refuse is refused now, while the run is as it was.
	unbound := &pb.Run{Source: run.GetSource(), CarriedPaths: []string{"**"}}
	err = c.withTree(ctx, unbound, stored, func(repository, string) error { return nil })
	return stored, paths, err
}

// A mismatch is git's reason why a patch does not apply.
type mismatch struct{ reason string }

func (m *mismatch) Error() string { return m.reason }

// correct gives the change set that a patch makes of the tree of some work.
func (r repository) correct(ctx context.Context, work, patch string, replace bool) ([]*pb.Change, error) {
	if err := checkExpansion(patch); err != nil {
		return nil, err
	}
	onto := work
	if replace {
		onto = r.base.Manifest.Base
	}
	patched, err := r.applySaved(ctx, onto, patch)
	if failure, mismatched := errors.AsType[*mismatch](err); mismatched {
		return nil, r.explainMismatch(ctx, failure, work, patch, replace)
	}
	if err != nil {
		return nil, err
	}
	if patched == work {
		return nil, refusal.Invalidf("the patch leaves the work as it is, so there is nothing new to verify")
	}
	changes, err := r.changesOf(ctx, patched)
	if err != nil {
		return nil, err
	}
	if len(changes) == 0 {
		return nil, refusal.Invalidf("the patch undoes all of the work; to deliver nothing, reject or cancel the run")
	}
	return changes, nil
}

// explainMismatch looks for the usual causes, so that the refusal can name one.
func (r repository) explainMismatch(ctx context.Context, failure *mismatch, work, patch string, replace bool) error {
	applies := func(treeID string, flags ...string) bool {
		_, err := r.applySaved(ctx, treeID, patch, flags...)
		return err == nil
	}
	switch {
	case replace && applies(work):
		return refusal.Invalidf("the patch does not apply to the base: it was made against the work, so send it without --replace")
	case !replace && applies(r.base.Manifest.Base):
		return refusal.Invalidf("the patch does not apply to the work: it was made against the base. If it holds all of the change, " +
			"send it with --replace; otherwise make it on top of `greenlight diff`, or use `greenlight revise --edit`")
	case !replace && applies(work, "--reverse"):
		return refusal.Invalidf("the patch does not apply: the work has this change already, or the patch is the wrong way round")
	}
	return refusal.Invalidf("the patch does not apply (%.2000s). Make it on top of `greenlight diff`, "+
		"with paths from the repository's root, or use `greenlight revise --edit`", failure.reason)
}

// maxSeparateFiles bounds the calls of git for a patch whose line endings do not fit.
const maxSeparateFiles = 200

// applySaved gives the tree that a patch makes of another. If the patch does not apply as it is, each file's part is
// tried with either line ending, as a shell or a checkout may have changed them. All else must match exactly.
func (r repository) applySaved(ctx context.Context, treeID, patch string, flags ...string) (string, error) {
	index := r.namedIndex("corrected")
	if _, err := index.Run(ctx, "read-tree", treeID); err != nil {
		return "", err
	}
	err := r.applyAny(ctx, flags, patch)
	_, mismatched := errors.AsType[*mismatch](err)
	parts := splitFiles(patch)
	if mismatched && len(parts) > 0 && len(parts) <= maxSeparateFiles {
		for _, part := range parts {
			err = r.applyAny(ctx, flags, part, withLineEndings(part, "\n"), withLineEndings(part, "\r\n"))
			if err != nil {
				break
			}
		}
	}
	if err != nil {
		return "", err
	}
	return index.Run(ctx, "write-tree")
}

// applyAny applies to the index the first that fits of some forms of one patch. Git changes nothing for one that does not.
func (r repository) applyAny(ctx context.Context, flags []string, forms ...string) error {
	var first *mismatch
	for _, level := range stripLevels(forms[0]) {
		for _, patch := range forms {
			args := append([]string{"apply", "--cached", "--whitespace=nowarn", level}, flags...)
			_, err := r.namedIndex("corrected").Feed(ctx, patch, args...)
			if !isRejection(ctx, err) {
				return err
			}
			if first == nil {
				first = &mismatch{strings.NewReplacer("git: ", "", "error: ", "", "\n", "; ").Replace(err.Error())}
			}
		}
	}
	return first
}
