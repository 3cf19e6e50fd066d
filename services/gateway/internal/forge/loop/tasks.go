package loop

import (
	"context"
	"fmt"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/services/gateway/internal/forge"
)

// How much of a thread a run is given, in bytes.
const (
	maxTask         = 24_000
	maxIssue        = 16_000
	maxComment      = 2_000
	maxDiscussion   = 14_000
	maxLineComments = 36_000
)

// start begins a run on an issue, or a follow-up on a pull request.
func (c commander) start(ctx context.Context) error {
	run, err := c.startedBy(ctx, c.commentKey())
	switch {
	case err != nil:
		return err
	case run != nil:
		return c.adopt(ctx, run)
	case c.text == "":
		return refuse("Say what to do: `/greenlight TASK`.")
	case len(c.text) > maxTask:
		return refuse("A task in a comment may have %d bytes, and that one has %d.", maxTask, len(c.text))
	case c.verb == "" && (c.run.GetQuestion() != "" || c.isOnRecord(ctx)): // plain text after a question is its answer
		return c.resume(ctx)
	case c.run != nil && !runs.Final(c.run):
		return refuse("A thread has one run at a time. %s", c.standing())
	case c.thread.GetIsPull():
		run, err = c.followUp(ctx)
	default:
		run, err = c.runOnIssue(ctx)
	}
	if err != nil {
		return err
	}
	return c.adopt(ctx, run)
}

func (c commander) runOnIssue(ctx context.Context) (*pb.Run, error) {
	issue, err := c.forge.Issue(ctx, c.thread.GetNumber())
	if err != nil {
		return nil, err
	}
	byWriter, err := c.isWriter(ctx, issue.Author)
	if err != nil {
		return nil, err
	}
	if !byWriter && issue.Changed.After(c.comment.Created) {
		return nil, refuse("This issue is by someone who cannot write here, and may have changed since your comment. " +
			"Read it again, and repeat the command.")
	}
	discussion, err := c.discussion(ctx)
	if err != nil {
		return nil, err
	}
	spec := c.spec(c.thread)
	spec.Task = c.text
	body := cut(without(hidden, issue.Body), maxIssue)
	spec.Background = fmt.Sprintf("The task was given on issue %d, %q:\n\n%s%s",
		c.thread.GetNumber(), prose.Line(issue.Title), body, discussion)
	spec.Publish = &pb.Publish{Url: c.URL, PullRequest: true, PullRequestRepository: c.URL, Issue: uint64(c.thread.GetNumber())}
	response, err := c.loop.API.CreateRun(ctx, &pb.CreateRunRequest{
		Spec:           spec,
		Source:         &pb.CreateRunRequest_Remote{Remote: &pb.Remote{Url: c.URL}},
		IdempotencyKey: c.commentKey(),
	})
	return response.GetRun(), err
}

// discussion is the last of what writers had said in the thread before the command, in their own words.
func (c commander) discussion(ctx context.Context) (text string, err error) {
	comments, err := c.forge.ThreadComments(ctx, placeOf(c.thread))
	if err != nil {
		return "", err
	}
	for _, comment := range slices.Backward(comments) {
		_, isCommand := parse(comment.Body)
		if comment.ID >= c.comment.ID || isCommand {
			continue
		}
		heard, err := c.isWriter(ctx, comment.Author)
		if err != nil {
			return "", err
		}
		if !heard {
			continue
		}
		said := fmt.Sprintf("\n\n%s, who may write to the repository, commented:\n\n%s", comment.Author.Name, ownWords(comment.Body))
		if len(said)+len(text) > maxDiscussion {
			return "\n\n[earlier comments are left out]" + text, nil
		}
		text = said + text
	}
	return text, nil
}

func ownWords(comment string) string { return cut(join(ownLines(comment)), maxComment) }

// cut keeps the start of a text.
func cut(text string, maxBytes int) string {
	text = strings.TrimSpace(text)
	if len(text) > maxBytes {
		text = fmt.Sprintf("%s\n[%d bytes left out]", text[:maxBytes], len(text)-maxBytes)
	}
	return strings.ToValidUTF8(text, "")
}

func (c commander) followUp(ctx context.Context) (*pb.Run, error) {
	parent, err := c.ownPull(ctx)
	if err != nil {
		return nil, err
	}
	open, err := c.forge.LineComments(ctx, c.thread.GetNumber())
	if err != nil {
		return nil, err
	}
	remarks, err := c.remarks(ctx, open)
	if err != nil {
		return nil, err
	}
	response, err := c.loop.API.FollowUpRun(ctx, &pb.FollowUpRunRequest{
		RunId:          parent.GetId(),
		Task:           c.text + remarks,
		Spec:           c.spec(c.thread),
		IdempotencyKey: c.commentKey(),
	})
	return response.GetRun(), err
}

// remarks are the line comments that writers had made before the command, as a part of the task.
func (c commander) remarks(ctx context.Context, open []forge.LineComment) (string, error) {
	var text strings.Builder
	for _, comment := range open {
		heard, err := c.isWriter(ctx, comment.Author)
		if err != nil {
			return "", err
		}
		if !heard || comment.Created.After(c.comment.Created) {
			continue
		}
		place := prose.Line(comment.Path)
		if comment.Line > 0 {
			place += fmt.Sprint(":", comment.Line)
		}
		fmt.Fprintf(&text, "\n\n%s, by %s:\n%s", place, comment.Author.Name, ownWords(comment.Body))
	}
	switch {
	case text.Len() == 0:
		return "", nil
	case text.Len() > maxLineComments:
		return "", refuse("The open line comments have over %d bytes, which is more than a run takes. Resolve some.", maxLineComments)
	}
	const lead = "\n\nThese review comments are open. Deal with those that the files do not meet yet. Their lines may have moved."
	return lead + text.String(), nil
}
