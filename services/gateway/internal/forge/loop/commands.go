package loop

import (
	"context"
	_ "embed"
	"fmt"
	"regexp"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	storev1 "github.com/greenlight/greenlight/gen/greenlight/store/v1"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/services/gateway/internal/forge"
)

//go:embed help.md
var help string

// ownUpdateDelay is how long after a comment its pull request may count as updated by that alone.
const ownUpdateDelay = 3 * time.Second

// A commander carries out one writer's command.
type commander struct {
	*session
	command
	reporter *reporter
	thread   *storev1.Thread
	comment  forge.Comment
	// run is the thread's newest change, or nil.
	run *pb.Run
}

func (c commander) obey(ctx context.Context) error {
	// Others can edit a person's comment, and it keeps that person's name.
	edited, err := c.forge.WasEdited(ctx, c.comment)
	if err != nil {
		return err
	}
	if edited {
		return refuse("That comment was edited, so nothing was done. Write the command in a new one.")
	}
	c.run, err = c.load(ctx, c.thread.GetChange().GetId())
	if err != nil {
		return err
	}
	ctx = c.as(ctx, c.comment.Author.Name)
	switch c.verb {
	case verbHelp:
		return refusalError(help)
	case verbRun, "":
		return c.start(ctx)
	case verbVerify:
		return c.verify(ctx)
	case verbRefresh:
		return c.refresh(ctx)
	}
	if c.run == nil {
		return c.orTask("No run is under way here.")
	}
	switch c.verb {
	case verbAnswer, verbContinue:
		return c.resume(ctx)
	case verbCancel:
		return c.cancel(ctx)
	case verbTell:
		return c.tell(ctx)
	}
	return c.decide(ctx)
}

// orTask refuses, and allows for a task that only begins like a command, such as "reject empty names".
func (c commander) orTask(why string) error {
	if c.alone || c.verb == "" || c.code != "" {
		return refusalError(why)
	}
	return refuse("%s If that was a task, write `/greenlight run %s …`.", why, c.verb)
}

// standing says what can be done with the thread's run.
func (c commander) standing() string {
	id, code := c.run.GetId(), c.run.GetApproval().GetId()
	switch {
	case code != "":
		return fmt.Sprintf("Run `%s` waits for an answer to `%s`, which its status comment shows.", id, code)
	case runs.Waiting(c.run):
		return fmt.Sprintf("Run `%s` needs attention; use `/greenlight continue` or `/greenlight cancel`.", id)
	case runs.Working(c.run):
		return fmt.Sprintf("Run `%s` is %s; use `/greenlight tell TEXT` or `/greenlight cancel`.", id, report.StateName(c.run.GetState()))
	}
	return fmt.Sprintf("Run `%s` has ended.", id)
}

func (c commander) cancel(ctx context.Context) error {
	reason := fmt.Sprintf("cancelled by %s in %s", c.comment.Author.Name, c.comment.URL)
	if runs.Final(c.run) && c.run.GetReason() != reason {
		return c.orTask(c.standing())
	}
	_, err := c.loop.API.CancelRun(ctx, &pb.CancelRunRequest{RunId: c.run.GetId(), Message: reason})
	return err
}

func (c commander) tell(ctx context.Context) error {
	if c.text == "" {
		return refuse("Say what to tell it: `/greenlight tell TEXT`.")
	}
	request := &pb.TellRunRequest{RunId: c.run.GetId(), Text: c.text, IdempotencyKey: c.commentKey()}
	_, err := c.loop.API.TellRun(ctx, request)
	if status.Code(err) == codes.FailedPrecondition && !runs.Working(c.run) {
		return c.orTask("No model is working, so none was told. " + c.standing())
	}
	return err
}

func (c commander) commentKey() string { return c.key(fmt.Sprint("comment ", c.comment.ID)) }

func (c commander) verify(ctx context.Context) error {
	commit, _ := cutWord(strings.ToLower(c.text))
	commit = strings.Trim(commit, "`")
	namesCommit := !c.alone && regexp.MustCompile(`^[0-9a-f]{7,64}$`).MatchString(commit)
	if !c.thread.GetIsPull() || !c.alone && !namesCommit {
		return c.orTask("`/greenlight verify` is for a pull request, and takes nothing after it but a commit.")
	}
	pull, err := c.forge.Pull(ctx, c.thread.GetNumber())
	if err != nil {
		return err
	}
	started, err := c.startedBy(ctx, c.commentKey())
	mayBeUnread := c.loop.Exposed && pull.FromFork && pull.Updated.Sub(c.comment.Created) > ownUpdateDelay
	switch {
	case err != nil:
		return err
	case started != nil: // before a crash
	case !pull.Open:
		return refuse("This pull request is not open.")
	case namesCommit && !strings.HasPrefix(pull.Commit, commit):
		return refuse("This pull request is now at %s, so nothing was run.", pull.Commit)
	case !namesCommit && mayBeUnread:
		return refuse("This pull request may have changed since your comment. Read it, and write `/greenlight verify %s`.", pull.Commit)
	}
	return verifier{c.session, c.reporter}.start(ctx, c.thread, pull, c.commentKey(), false)
}

// ownPull gives the newest run that has delivered to the thread's pull request.
func (c commander) ownPull(ctx context.Context) (*pb.Run, error) {
	pull, err := c.forge.Pull(ctx, c.thread.GetNumber())
	if err != nil {
		return nil, err
	}
	if !pull.Open {
		return nil, refuse("This pull request is not open. Start anew from an issue.")
	}
	run, err := c.deliveredTo(ctx, pull)
	if run == nil && err == nil {
		return nil, refuse("Greenlight adds only to its own pull requests, while it has their runs. `/greenlight verify` works on any.")
	}
	return run, err
}

// adopt makes a run the thread's, once the end of the one before has been told.
func (c commander) adopt(ctx context.Context, run *pb.Run) error {
	if run.GetId() == c.thread.GetChange().GetId() {
		return nil
	}
	if isUnderWay(c.thread.GetChange()) {
		if err := c.reporter.report(ctx, c.thread); err != nil {
			return err
		}
	}
	c.thread.Change = &storev1.ThreadRun{Id: run.GetId()}
	return nil
}
