package loop

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"time"

	storev1 "github.com/greenlight/greenlight/gen/greenlight/store/v1"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/services/gateway/internal/forge"
)

// statusKey is that of the comment that is edited in place.
const statusKey = "status"

// A reporter writes Greenlight's comments.
type reporter struct {
	*session
	// unsure is the last time at which a comment may have been sent with no answer, by this gateway or the one before.
	unsure time.Time
}

// A view is a thread's runs as they stand. Either may be nil.
type view struct{ change, verification *pb.Run }

func (r *reporter) view(ctx context.Context, thread *storev1.Thread) (v view, err error) {
	v.verification, err = r.load(ctx, thread.GetVerification().GetId())
	if err != nil {
		return v, err
	}
	v.change, err = r.load(ctx, thread.GetChange().GetId())
	if err != nil {
		return v, err
	}
	return v, r.loop.Presenter.Present(ctx, v.change)
}

// statusText is empty if there is no run.
func (r *reporter) statusText(v view) string {
	var parts []string
	if v.change != nil {
		parts = append(parts, report.ThreadStatus(v.change, r.loop.Page(v.change.GetId())))
	}
	if v.verification != nil {
		parts = append(parts, report.ThreadVerification(v.verification, r.loop.Page(v.verification.GetId())))
	}
	return strings.Join(parts, "\n")
}

// report says what is new in a thread. If the thread has been deleted, its runs are left to the API.
func (r *reporter) report(ctx context.Context, thread *storev1.Thread) error {
	err := r.write(ctx, thread)
	if !forge.IsGone(err) {
		return err
	}
	_, repositoryErr := r.forge.Repository(ctx)
	if repositoryErr != nil { // a token that has lost its rights finds nothing either
		return err
	}
	_, listErr := r.forge.ThreadComments(ctx, placeOf(thread))
	if !forge.IsGone(listErr) {
		return err
	}
	r.log.Warn("a thread is gone", "thread", thread.GetNumber())
	thread.Change, thread.Verification, thread.Replies = nil, nil, nil
	return nil
}

func (r *reporter) write(ctx context.Context, thread *storev1.Thread) error {
	v, err := r.view(ctx, thread)
	if err != nil {
		return err
	}
	if err := r.setStatus(ctx, thread, r.statusText(v)); err != nil {
		return err
	}
	for len(thread.GetReplies()) > 0 {
		next := thread.GetReplies()[0]
		if _, err := r.post(ctx, thread, next.GetKey(), next.GetText()); err != nil {
			return err
		}
		thread.Replies = thread.GetReplies()[1:]
	}
	if err := r.announce(ctx, thread, thread.GetChange(), v.change); err != nil {
		return err
	}
	if err := r.setCommitStatus(ctx, thread, v.verification); err != nil {
		return err
	}
	return r.announce(ctx, thread, thread.GetVerification(), v.verification)
}

// newsKey names the state in which a run waits or has ended. It is empty while the run works.
func newsKey(run *pb.Run) string {
	switch {
	case run.GetApproval() != nil:
		return run.GetApproval().GetId()
	case runs.Waiting(run):
		return fmt.Sprintf("stop-%s-%d", run.GetId(), run.GetUpdateTime().AsTime().UnixNano())
	case runs.Final(run):
		return "end-" + run.GetId()
	}
	return ""
}

// announce adds a short comment, as an edit notifies nobody.
func (r *reporter) announce(ctx context.Context, thread *storev1.Thread, tracked *storev1.ThreadRun, run *pb.Run) error {
	if !isUnderWay(tracked) {
		return nil
	}
	key := newsKey(run)
	if key != "" && key != tracked.GetNews() && !tracked.GetQuiet() {
		if _, err := r.post(ctx, thread, key, report.ThreadNews(run, thread.GetStatus().GetUrl())); err != nil {
			return err
		}
		tracked.News = key
	}
	tracked.Over = run == nil || runs.Final(run)
	return nil
}

func (r *reporter) setStatus(ctx context.Context, thread *storev1.Thread, text string) (err error) {
	body := marked(text, statusKey)
	if text == "" || bytes.Equal(thread.GetStatus().GetSent(), digest(body)) {
		return nil
	}
	comment := forge.Comment{ID: thread.GetStatus().GetId()}
	if comment.ID == 0 {
		comment, err = r.post(ctx, thread, statusKey, text)
		if err != nil {
			return err
		}
	}
	if !bytes.Equal(digest(comment.Body), digest(body)) {
		// A gateway that has been replaced must not put back an older text.
		if err := r.Save(ctx); err != nil {
			return err
		}
		comment, err = r.forge.Edit(ctx, placeOf(thread), comment.ID, body)
	}
	if forge.IsGone(err) && thread.GetStatus() != nil { // someone has deleted it
		thread.Status = nil
		return r.setStatus(ctx, thread, text)
	}
	if err != nil {
		return fmt.Errorf("edit the status comment: %w", err)
	}
	thread.Status = &storev1.StatusComment{Id: comment.ID, Url: comment.URL, Sent: digest(body), Stored: digest(comment.Body)}
	return nil
}

// checkShown refuses an approval if the status comment is not as Greenlight wrote it. Any writer can edit it.
func (r *reporter) checkShown(ctx context.Context, thread *storev1.Thread) error {
	v, err := r.view(ctx, thread)
	if err != nil {
		return err
	}
	shown, _, err := r.find(ctx, thread, statusKey)
	if err != nil {
		return err
	}
	isCurrent := bytes.Equal(digest(shown.Body), digest(marked(r.statusText(v), statusKey)))
	if isCurrent || bytes.Equal(digest(shown.Body), thread.GetStatus().GetStored()) {
		return nil
	}
	if thread.GetStatus() != nil {
		thread.Status.Sent = nil
	}
	return refuse("Someone had changed the status comment, so nothing was approved. It is now as it should be: read it, and approve again.")
}
