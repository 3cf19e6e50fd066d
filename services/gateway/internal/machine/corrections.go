package machine

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

// ErrOwnPatch means that an approval came from someone whose patch is in the diff, where that is not allowed.
var ErrOwnPatch = errors.New("on this server nobody approves a diff that holds their own patch; ask another approver")

// maxCorrections is how often a run can be patched or taken back. Those call no model, so no budget ends them, and each stays in its state.
const maxCorrections = 100

// A Correction is a person's answer to a run that waits, at a gate or in need of attention.
type Correction struct {
	// ApprovalID names the gate. Without one, Seen is the update time of the run that needs attention.
	ApprovalID     string
	Seen           *timestamppb.Timestamp
	Comment, Actor string
	// Person is the name in Actor.
	Person string
}

// id names what is answered, so that a repeat is known as one.
func (c Correction) id() string { return cmp.Or(c.ApprovalID, stopID(c.Seen)) }

func stopID(updated *timestamppb.Timestamp) string {
	hash := sha256.Sum256(fmt.Append(nil, updated.AsTime().UnixNano()))
	return fmt.Sprintf("stop-%.6x", hash)
}

// decideCorrection records a correction, if it answers what the run waits at. decision has the fields that say what it is.
func (t *transition) decideCorrection(c Correction, decision *pb.Decision) error {
	if earlier := runs.DecisionOn(t.Run, c.id()); earlier != nil {
		if earlier.GetPatchSha256() == decision.GetPatchSha256() && earlier.GetRestoredRevision() == decision.GetRestoredRevision() {
			return errNoChange
		}
		return t.refuse(alreadyAnswered(earlier))
	}
	pending := t.Run.GetApproval()
	switch {
	case t.Run.GetDelivery() != nil:
		return t.refuse("its work has been delivered, so it can no longer be changed")
	case !runs.Waiting(t.Run):
		return t.refuse("the work can be changed only while the run waits for a person")
	case pending != nil && pending.GetId() != c.ApprovalID:
		return t.refuse(fmt.Sprintf("%.40q is not the approval that waits", c.ApprovalID))
	case pending == nil && c.id() != stopID(t.Run.GetUpdateTime()):
		return t.refuse("the run has changed since it was read")
	case t.expired():
		return t.refuse("the approval has expired")
	case countCorrections(t.Run) >= maxCorrections:
		return t.refuse(fmt.Sprintf("the work has been patched or taken back %d times, which is all that a run takes", maxCorrections))
	}
	decision.ApprovalId = c.id()
	decision.Gate = cmp.Or(pending.GetGate(), pb.Gate_GATE_DIFF)
	decision.Answer = pb.Answer_ANSWER_REVISE
	decision.Message = c.Comment
	decision.Actor, decision.Person = c.Actor, c.Person
	decision.Digest = cmp.Or(pending.GetDigest(), t.Run.GetDiff().GetTree())
	decision.Time = t.now
	t.Run.Decisions = append(t.Run.Decisions, decision)
	return nil
}

func countCorrections(run *pb.Run) (count int) {
	for _, decision := range run.GetDecisions() {
		if decision.GetPatchSha256() != "" || decision.GetRestoredRevision() > 0 {
			count++
		}
	}
	return count
}

// Patch replaces the work with a person's own version of it.
type Patch struct {
	Correction
	// SHA256 is that of the patch as it was sent.
	SHA256 string
	Author *pb.PatchAuthor
	// Changes is the whole ChangeSet with the patch applied, and Paths are those in it.
	Changes *pb.Blob
	Paths   []string
}

func (in Patch) apply(t *transition) error {
	atOtherGate := t.Run.GetState() == pb.RunState_RUN_STATE_AWAITING_PLAN_APPROVAL
	if err := t.decideCorrection(in.Correction, &pb.Decision{PatchSha256: in.SHA256}); err != nil {
		return err
	}
	switch {
	case atOtherGate:
		return t.refuse("a patch answers a diff, and a plan waits")
	case t.Run.GetSpec().GetKind() != pb.RunKind_RUN_KIND_CHANGE || t.Run.GetDiff() == nil:
		return t.refuse("the run has no work to lay a patch on")
	}
	t.addPatchAuthor(in.Author)
	t.setSetback("")
	t.verifyGiven(Work{Changes: in.Changes, Paths: in.Paths, Maker: pb.Maker_MAKER_PERSON, Author: in.Actor})
	return nil
}

func (t *transition) addPatchAuthor(author *pb.PatchAuthor) {
	for _, known := range t.Run.GetPatchAuthors() {
		if known.GetName() == author.GetName() && known.GetActor() == author.GetActor() {
			known.NeedsApprover = known.GetNeedsApprover() || author.GetNeedsApprover()
			return
		}
	}
	t.Run.PatchAuthors = append(t.Run.PatchAuthors, author)
}

// patchedBy reports whether the work holds a patch of the person with this name.
func patchedBy(run *pb.Run, name string) bool {
	isTheirs := func(author *pb.PatchAuthor) bool { return strings.EqualFold(author.GetName(), name) }
	return slices.ContainsFunc(run.GetPatchAuthors(), isTheirs)
}

// correctionNeedsPerson reports whether what people have done to the work keeps it from being approved automatically.
func correctionNeedsPerson(run *pb.Run) bool {
	revisions := run.GetRevisions()
	wentBack := len(revisions) > 0 && revisions[len(revisions)-1].GetRestores() > 0
	return wentBack || slices.ContainsFunc(run.GetPatchAuthors(), (*pb.PatchAuthor).GetNeedsApprover)
}

// isPatched reports whether the work that is being judged is a person's patch on a model's.
func (t *transition) isPatched() bool {
	return t.GetMaker() == pb.Maker_MAKER_PERSON && !runs.VerifiesOnly(t.Run.GetSpec())
}

// patchFailed leaves the next step to the person: no model is paid to mend their patch unless they say so.
func (t *transition) patchFailed(cause pb.Cause, why string) {
	t.setSetback("the user then patched the work by hand, and it failed: " + why)
	stop := &pb.Stop{Cause: cause, Reason: "the patched work did not pass: " + why}
	t.halt(stop, &pb.Job{Kind: pb.JobKind_JOB_KIND_PLAN})
}
