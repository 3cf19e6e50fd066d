package loop

import (
	"cmp"
	"context"
	"fmt"

	storev1 "github.com/greenlight/greenlight/gen/greenlight/store/v1"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/services/gateway/internal/forge"
)

// statusName is that of Greenlight's own check, against the default branch.
const statusName = "greenlight/verify"

var noVerdict = forge.Status{State: forge.Error, Description: "No verdict"}

// commitStatus is a success only for a change that has passed with no risk.
func commitStatus(run *pb.Run) forge.Status {
	switch run.GetConclusion() {
	case pb.Conclusion_CONCLUSION_PASSED:
		return forge.Status{State: forge.Success, Description: "Passed"}
	case pb.Conclusion_CONCLUSION_FAILED:
		return forge.Status{State: forge.Failure, Description: "Failed"}
	case pb.Conclusion_CONCLUSION_NEEDS_PERSON:
		return forge.Status{State: forge.Failure, Description: "Needs a person"}
	}
	if runs.Final(run) {
		return noVerdict
	}
	return forge.Status{State: forge.Pending, Description: "Verifying"}
}

// setCommitStatus tells the forge where a thread's verification stands, if that is news.
func (s *session) setCommitStatus(ctx context.Context, thread *storev1.Thread, run *pb.Run) error {
	status := commitStatus(run)
	if run == nil || thread.GetCommitStatus() == string(status.State) {
		return nil
	}
	status.URL = cmp.Or(s.loop.Page(run.GetId()), thread.GetStatus().GetUrl())
	return s.sendStatus(ctx, thread, status)
}

// sendStatus sets a status on the very commit that was judged. If the forge refuses it, the thread is told.
func (s *session) sendStatus(ctx context.Context, thread *storev1.Thread, status forge.Status) error {
	repository, err := s.forge.Repository(ctx)
	if err != nil {
		return err
	}
	pull, err := s.forge.Pull(ctx, thread.GetNumber())
	if err != nil {
		return err
	}
	// A status belongs to a commit. Under one name, a second pull request against a branch with laxer checks could turn it green.
	status.Name = statusName
	if thread.GetVerifiedBase() != repository.DefaultBranch {
		status.Name += "/" + thread.GetVerifiedBase()
	}
	if err := s.Save(ctx); err != nil { // a gateway that has been replaced must not put back an older one
		return err
	}
	commit := thread.GetVerifiedCommit()
	err = s.forge.SetStatus(ctx, pull, commit, status)
	switch {
	case forge.IsRefusal(err):
		reply(thread, "no-status-"+commit, report.ThreadQuote("The commit status cannot be set:", s.loop.Remotes.Explain(err).Error()))
	case err != nil:
		return fmt.Errorf("set the commit status: %w", err)
	}
	thread.CommitStatus = string(status.State)
	return nil
}
