package loop

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	storev1 "github.com/greenlight/greenlight/gen/greenlight/store/v1"
	"github.com/greenlight/greenlight/services/gateway/internal/forge"
)

// overlap is how far the cursor stays behind the newest comment. A forge can show a comment later than one that was written after it.
const overlap = 5 * time.Minute

// readComments deals with each new command, in the order of its thread, and moves the cursor.
func (f *follower) readComments(ctx context.Context) error {
	cursor, asked := f.State.GetCursor().AsTime(), time.Now()
	comments, err := f.forge.Comments(ctx, cursor)
	if err != nil {
		return fmt.Errorf("list the comments: %w", err)
	}
	next := cursorAfter(comments, time.Since(asked))
	slices.SortFunc(comments, func(a, b forge.Comment) int { return cmp.Compare(a.ID, b.ID) })
	blocked := map[forge.Thread]bool{}
	for _, comment := range comments {
		said, isCommand := parse(comment.Body)
		if !isCommand || comment.Created.Before(cursor) || f.State.GetHandled()[comment.ID] != nil {
			continue
		}
		if !blocked[comment.Thread] {
			handle := func(thread *storev1.Thread) error { return f.handle(ctx, thread, comment, said) }
			done, err := f.try(ctx, work{"command", comment.Thread}, handle)
			if err != nil {
				return err
			}
			blocked[comment.Thread] = !done
		}
		if blocked[comment.Thread] && comment.Created.Before(next) {
			next = comment.Created.Truncate(time.Second)
		}
	}
	if next.After(cursor) {
		f.State.Cursor = timestamppb.New(next)
		maps.DeleteFunc(f.State.GetHandled(), func(_ int64, created *timestamppb.Timestamp) bool { return created.AsTime().Before(next) })
	}
	return f.Save(ctx)
}

// cursorAfter is a time before which a list holds every comment. It stands still while nobody writes, so that the request stays the same.
func cursorAfter(comments []forge.Comment, listing time.Duration) time.Time {
	var newest time.Time
	for _, comment := range comments {
		// An import or an admin can date a comment ahead.
		if comment.Created.After(newest) && time.Until(comment.Created) < overlap/2 {
			newest = comment.Created
		}
	}
	return newest.Add(-overlap - listing).Truncate(time.Minute)
}

// handle obeys a writer. The command counts as handled in the same write that stores what came of it.
func (f *follower) handle(ctx context.Context, thread *storev1.Thread, comment forge.Comment, said command) error {
	heard, err := f.isWriter(ctx, comment.Author)
	if err != nil {
		return err
	}
	if heard {
		c := commander{session: f.session, reporter: f.reporter, thread: thread, comment: comment, command: said}
		outcome := c.obey(ctx)
		err = f.answerRefusal(ctx, thread, fmt.Sprint("reply-", comment.ID), "@"+comment.Author.Name+" ", outcome)
	} else {
		f.log.Info("a command is ignored, as its author is no writer, a bot, or the token's own account", "comment", comment.URL)
	}
	if err != nil && !forge.IsGone(err) {
		return err
	}
	if f.State.GetHandled() == nil {
		f.State.Handled = map[int64]*timestamppb.Timestamp{}
	}
	f.State.Handled[comment.ID] = timestamppb.New(comment.Created)
	return nil
}
