package loop

import (
	"context"
	"fmt"

	storev1 "github.com/greenlight/greenlight/gen/greenlight/store/v1"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/services/gateway/internal/forge"
)

// maxUnasked is how many verifications that nobody asked for a repository has under way.
const maxUnasked = 4

// A verifier starts the verifications of pull requests.
type verifier struct {
	*session
	reporter *reporter
}

func isVerified(thread *storev1.Thread, pull forge.Pull) bool {
	return thread.GetVerifiedCommit() == pull.Commit && thread.GetVerifiedBase() == pull.Base
}

// onPush verifies a commit that has not been, if the operator wants that for the pull request's author.
func (v verifier) onPush(ctx context.Context, thread *storev1.Thread, pull forge.Pull) error {
	isOld := pull.Updated.Before(v.State.GetStartTime().AsTime())
	if !v.loop.verifiesPushes() || isOld || pull.Commit == "" || isVerified(thread, pull) || v.isBusy(thread) {
		return nil
	}
	if v.loop.Verify != VerifyAll && !v.isSelf(pull.Author) {
		heard, err := v.isWriter(ctx, pull.Author)
		if err != nil || !heard {
			return err
		}
	}
	// The run before is in the key, so that a commit that comes back after another is verified anew.
	cause := fmt.Sprintln(pull.Number, pull.Commit, pull.Base, thread.GetVerification().GetId())
	key := v.key(fmt.Sprintf("push %x", digest(cause)))
	err := v.start(v.as(ctx, v.self), thread, pull, key, true)
	if err == nil {
		return nil
	}
	err = v.asTransient(key, err)
	if err := v.answerRefusal(ctx, thread, "unverified-"+pull.Commit, "This commit is not verified. ", err); err != nil {
		return err
	}
	thread.Verification, thread.VerifiedCommit, thread.VerifiedBase = nil, pull.Commit, pull.Base
	return v.sendStatus(ctx, thread, noVerdict)
}

func (v verifier) isBusy(besides *storev1.Thread) bool {
	count := 0
	for _, thread := range v.State.GetThreads() {
		if thread != besides && isUnderWay(thread.GetVerification()) && thread.GetVerification().GetQuiet() {
			count++
		}
	}
	return count >= maxUnasked
}

// start verifies a pull request's commit, in place of any older one.
func (v verifier) start(ctx context.Context, thread *storev1.Thread, pull forge.Pull, key string, quiet bool) error {
	run, err := v.startedBy(ctx, key)
	if err != nil {
		return err
	}
	if run == nil && isUnderWay(thread.GetVerification()) && isVerified(thread, pull) {
		thread.Verification.Quiet = false
		return nil
	}
	if err := v.endEarlier(ctx, thread); err != nil {
		return err
	}
	if run == nil {
		spec := v.spec(thread)
		spec.Kind, spec.Task = pb.RunKind_RUN_KIND_VERIFY, "Verify "+pull.URL
		remote := &pb.Remote{Url: v.URL, Ref: pull.Commit, VerifyBase: pull.Base, SettingsAtBase: true}
		request := &pb.CreateRunRequest{Spec: spec, Source: &pb.CreateRunRequest_Remote{Remote: remote}, IdempotencyKey: key}
		response, err := v.loop.API.CreateRun(ctx, request)
		if err != nil {
			return err
		}
		run = response.GetRun()
	}
	thread.Verification = &storev1.ThreadRun{Id: run.GetId(), Quiet: quiet}
	thread.VerifiedCommit, thread.VerifiedBase, thread.CommitStatus = run.GetRange().GetHead(), pull.Base, ""
	return nil
}

// endEarlier cancels the thread's verification if it is under way, and reports it, so that no commit stays pending.
func (v verifier) endEarlier(ctx context.Context, thread *storev1.Thread) error {
	if !isUnderWay(thread.GetVerification()) {
		return nil
	}
	request := &pb.CancelRunRequest{RunId: thread.GetVerification().GetId(), Message: "the pull request has changed"}
	_, err := v.loop.API.CancelRun(ctx, request)
	if err != nil && !isFinal(err) { // it may have ended
		return err
	}
	return v.reporter.report(ctx, thread)
}
