package follow

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

// An answer with no --approval goes to whatever waits, which may not be what its sender read: someone else
// may have answered that meanwhile. So for each person and run, a file notes the approval that was last shown
// to them, until they answer it. A note that is lost, or cannot be written, costs one more look at the gate.

// seenRetention is how long a note is kept.
const seenRetention = 90 * 24 * time.Hour

// seenFile is "" on a machine with no place for it. People who share a home folder differ by name or by token.
func seenFile(a *app.App, run *pb.Run) string {
	cache, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	token, _ := a.Token()
	person := sha256.Sum256([]byte(client.UserName() + " " + token))
	return filepath.Join(cache, "greenlight", "seen", fmt.Sprintf("%.8x-%x", person, run.GetId()))
}

// MarkSeen notes that the person has been shown the approval that waits, if one does.
func MarkSeen(a *app.App, run *pb.Run) {
	file := seenFile(a, run)
	if run.GetApproval() == nil || file == "" {
		return
	}
	dir := filepath.Dir(file)
	notes, _ := os.ReadDir(dir)
	for _, note := range notes {
		info, err := note.Info()
		if err == nil && time.Since(info.ModTime()) > seenRetention {
			_ = os.Remove(filepath.Join(dir, note.Name()))
		}
	}
	_ = os.MkdirAll(dir, 0o700)
	_ = os.WriteFile(file, []byte(run.GetApproval().GetId()), 0o600)
}

// MarkAnswered notes that the person has answered what they were shown.
func MarkAnswered(a *app.App, run *pb.Run) { _ = os.Remove(seenFile(a, run)) }

// CheckSeen refuses an answer that may be meant for an earlier gate, and shows the one that waits.
func CheckSeen(ctx context.Context, a *app.App, c *client.Client, run *pb.Run, answer pb.Answer) error {
	seen, _ := os.ReadFile(seenFile(a, run))
	earlier, what := lastPersonsAct(run)
	if earlier == nil || string(seen) == run.GetApproval().GetId() {
		return nil
	}
	if len(seen) == 0 {
		response, err := c.GetRun(ctx, &pb.GetRunRequest{RunId: run.GetId()})
		if err != nil {
			return err
		}
		// They go on from their own answer. A gateway of format 1 does not say who calls, and must go on working.
		if response.GetCaller() == "" || isCallers(earlier, response) {
			return nil
		}
	}
	// Someone who may not answer at all must not be told to answer again.
	if err := checkRight(ctx, c, run, earlier, answer); err != nil {
		return err
	}
	a.Stderr.Text(run.GetApproval().GetText())
	a.Stderr.Outcome(run)
	MarkSeen(a, run)
	const refusal = "your answer was not taken: %s by %s, and you had not been shown %s, which waits now. " +
		"Read it above, and answer again; from a script or another machine, add --approval %[3]s"
	return fmt.Errorf(refusal, what, earlier.GetActor(), run.GetApproval().GetId())
}

// checkRight finds out whether the caller may give an answer at all. It answers a gate that is closed, which changes nothing.
func checkRight(ctx context.Context, c *client.Client, run *pb.Run, closed *pb.Decision, answer pb.Answer) (err error) {
	switch answer {
	case pb.Answer_ANSWER_APPROVE:
		_, err = c.Approve(ctx, &pb.ApproveRequest{RunId: run.GetId(), ApprovalId: closed.GetApprovalId()})
	case pb.Answer_ANSWER_REVISE:
		_, err = c.Revise(ctx, &pb.ReviseRequest{RunId: run.GetId(), ApprovalId: closed.GetApprovalId(), Message: "none"})
	default:
		_, err = c.Reject(ctx, &pb.RejectRequest{RunId: run.GetId(), ApprovalId: closed.GetApprovalId()})
	}
	if status.Code(err) == codes.PermissionDenied {
		return err
	}
	return nil
}

// lastPersonsAct is the newest thing that a person did to end a gate, and that in words. A refresh ends one with no answer.
func lastPersonsAct(run *pb.Run) (*pb.Decision, string) {
	decision, merge := lastPersonsDecision(run), run.GetMerge()
	merged := merge.GetTime().AsTime()
	if merged.After(run.GetCreateTime().AsTime()) && merged.After(decision.GetTime().AsTime()) {
		return &pb.Decision{ApprovalId: "stale", Actor: merge.GetActor(), Person: merge.GetPerson()}, "the work was refreshed"
	}
	return decision, decision.GetApprovalId() + " was already answered"
}

// lastPersonsDecision is nil if no gate has waited for a person before.
func lastPersonsDecision(run *pb.Run) *pb.Decision {
	for _, decision := range slices.Backward(run.GetDecisions()) {
		if decision.GetActor() != runs.AutoApprover {
			return decision
		}
	}
	return nil
}

// isCallers reports whether a decision is the caller's own, however they got in. One of an older release has only its actor.
func isCallers(decision *pb.Decision, read *pb.GetRunResponse) bool {
	if decision.GetPerson() == "" {
		return strings.EqualFold(decision.GetActor(), read.GetCaller())
	}
	return strings.EqualFold(decision.GetPerson(), read.GetCallerPerson())
}
