package forge

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	gitlab "gitlab.com/gitlab-org/api/client-go/v2"
)

// A note moves its thread's time of update only if that is at least touchInterval old.
const touchInterval = time.Minute

func (g gitLab) Issue(ctx context.Context, number int64) (Issue, error) {
	found, _, err := g.api.Issues.GetIssue(g.path, number, gitlab.WithContext(ctx))
	if err != nil {
		return Issue{}, err
	}
	issue := Issue{Title: found.Title, Body: found.Description, Changed: orZero(found.UpdatedAt).Add(-touchDelay)}
	if found.Author != nil {
		issue.Author = User{ID: found.Author.ID, Name: found.Author.Username}
	}
	return issue, nil
}

// A threadRead is what a thread held while it had one time of update.
type threadRead struct {
	updated time.Time
	// first and last are when it was read with that time, by this machine's clock.
	first, last time.Time
	comments    []Comment
}

// isFinal reports whether any further note would move the thread's time of update.
func (r threadRead) isFinal() bool { return r.last.Sub(r.first) > 2*touchInterval }

// Comments goes thread by thread, as no call lists a project's notes. Its since must never move back.
func (g gitLab) Comments(ctx context.Context, since time.Time) (all []Comment, err error) {
	threads, err := g.threadsUpdatedAfter(ctx, since.Add(-touchInterval).UTC())
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(g.reads, func(thread Thread, read threadRead) bool { return !read.updated.Equal(threads[thread]) })
	for thread, updated := range threads {
		read := g.reads[thread]
		if !read.isFinal() {
			read = threadRead{updated: updated, first: cmp.Or(read.first, time.Now()), last: time.Now()}
			read.comments, err = g.commentsSince(ctx, thread, since)
			if err != nil && !IsGone(err) {
				return nil, err
			}
			g.reads[thread] = read
		}
		all = append(all, read.comments...)
	}
	return all, nil
}

// threadsUpdatedAfter gives each with its time of update.
func (g gitLab) threadsUpdatedAfter(ctx context.Context, after time.Time) (map[Thread]time.Time, error) {
	issues, err := gitlab.ScanAndCollect(func(page gitlab.PaginationOptionFunc) ([]*gitlab.Issue, *gitlab.Response, error) {
		filter := &gitlab.ListProjectIssuesOptions{UpdatedAfter: &after, Sort: new("asc"), ListOptions: gitLabPage}
		return g.api.Issues.ListProjectIssues(g.path, filter, page, gitlab.WithContext(ctx))
	})
	if err != nil && !hasStatus(err, http.StatusForbidden) { // a project can turn its issues off
		return nil, err
	}
	threads := map[Thread]time.Time{}
	for _, issue := range issues {
		threads[Thread{Number: issue.IID}] = orZero(issue.UpdatedAt)
	}
	filter := gitlab.ListProjectMergeRequestsOptions{UpdatedAfter: &after, Sort: new("asc"), ListOptions: gitLabPage}
	pulls, err := g.mergeRequests(ctx, filter)
	for _, pull := range pulls {
		threads[Thread{Number: pull.IID, IsPull: true}] = orZero(pull.UpdatedAt)
	}
	return threads, err
}

func (g gitLab) ThreadComments(ctx context.Context, thread Thread) ([]Comment, error) {
	return g.commentsSince(ctx, thread, time.Time{})
}

func (g gitLab) commentsSince(ctx context.Context, thread Thread, since time.Time) (comments []Comment, err error) {
	notes, err := g.notes(ctx, thread, since)
	for _, note := range notes {
		comments = append(comments, g.comment(thread, note))
	}
	return comments, err
}

// notes are oldest first. They leave out the internal ones, which a run's comments would show to everyone.
func (g gitLab) notes(ctx context.Context, thread Thread, since time.Time) (notes []*gitlab.Note, err error) {
	newestFirst := gitlab.Scan2(func(page gitlab.PaginationOptionFunc) ([]*gitlab.Note, *gitlab.Response, error) {
		if thread.IsPull {
			filter := &gitlab.ListMergeRequestNotesOptions{OrderBy: new("created_at"), Sort: new("desc"), ListOptions: gitLabPage}
			return g.api.Notes.ListMergeRequestNotes(g.path, thread.Number, filter, page, gitlab.WithContext(ctx))
		}
		filter := &gitlab.ListIssueNotesOptions{OrderBy: new("created_at"), Sort: new("desc"), ListOptions: gitLabPage}
		return g.api.Notes.ListIssueNotes(g.path, thread.Number, filter, page, gitlab.WithContext(ctx))
	})
	for note, err := range newestFirst {
		if err != nil {
			return nil, err
		}
		if orZero(note.CreatedAt).Before(since) {
			break
		}
		if !note.System && !note.Internal {
			notes = append(notes, note)
		}
	}
	slices.Reverse(notes)
	return notes, nil
}

func (g gitLab) comment(thread Thread, note *gitlab.Note) Comment {
	kind := "issues"
	if thread.IsPull {
		kind = "merge_requests"
	}
	return Comment{
		ID:      note.ID,
		Thread:  thread,
		Author:  User{ID: note.Author.ID, Name: note.Author.Username},
		Body:    note.Body,
		URL:     fmt.Sprintf("%s/%s/-/%s/%d#note_%d", g.project.URL, g.path, kind, thread.Number, note.ID),
		Created: orZero(note.CreatedAt),
		Updated: orZero(note.UpdatedAt),
	}
}

// WasEdited asks GraphQL, as an emoji moves a note's time too. If that cannot tell, the note counts as edited.
func (g gitLab) WasEdited(ctx context.Context, comment Comment) (bool, error) {
	if !comment.isTouched() {
		return false, nil
	}
	query := gitlab.GraphQLQuery{
		Query:     `query($id: NoteID!) { note(id: $id) { lastEditedBy { id } } }`,
		Variables: map[string]any{"id": fmt.Sprint("gid://gitlab/Note/", comment.ID)},
	}
	var answer struct {
		Data struct {
			Note *struct{ LastEditedBy any }
		}
		Errors []any
	}
	_, err := g.api.GraphQL.Do(query, &answer, gitlab.WithContext(ctx))
	if IsRefusal(err) {
		return true, nil
	}
	return answer.Data.Note == nil || answer.Data.Note.LastEditedBy != nil || len(answer.Errors) > 0, err
}

func (g gitLab) Post(ctx context.Context, thread Thread, body string) (_ Comment, err error) {
	var note *gitlab.Note
	if thread.IsPull {
		wanted := &gitlab.CreateMergeRequestNoteOptions{Body: &body}
		note, _, err = g.api.Notes.CreateMergeRequestNote(g.path, thread.Number, wanted, gitlab.WithContext(ctx))
	} else {
		wanted := &gitlab.CreateIssueNoteOptions{Body: &body}
		note, _, err = g.api.Notes.CreateIssueNote(g.path, thread.Number, wanted, gitlab.WithContext(ctx))
	}
	if err != nil {
		return Comment{}, err
	}
	return g.comment(thread, note), nil
}

func (g gitLab) Edit(ctx context.Context, thread Thread, id int64, body string) (_ Comment, err error) {
	var note *gitlab.Note
	if thread.IsPull {
		wanted := &gitlab.UpdateMergeRequestNoteOptions{Body: &body}
		note, _, err = g.api.Notes.UpdateMergeRequestNote(g.path, thread.Number, id, wanted, gitlab.WithContext(ctx))
	} else {
		wanted := &gitlab.UpdateIssueNoteOptions{Body: &body}
		note, _, err = g.api.Notes.UpdateIssueNote(g.path, thread.Number, id, wanted, gitlab.WithContext(ctx))
	}
	if err != nil {
		return Comment{}, err
	}
	return g.comment(thread, note), nil
}
