package loop

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	storev1 "github.com/greenlight/greenlight/gen/greenlight/store/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/services/gateway/internal/forge"
)

func digest(text string) []byte {
	sum := sha256.Sum256([]byte(strings.TrimSpace(strings.ReplaceAll(text, "\r", ""))))
	return sum[:]
}

// marked ends a comment with its key, which the forge does not show.
func marked(text, key string) string { return strings.TrimSpace(text) + "\n\n" + marker(key) }

func marker(key string) string { return "<!-- greenlight " + key + " -->" }

// find gives Greenlight's first comment with a key.
func (r *reporter) find(ctx context.Context, thread *storev1.Thread, key string) (forge.Comment, bool, error) {
	comments, err := r.forge.ThreadComments(ctx, placeOf(thread))
	for _, comment := range comments {
		if r.isSelf(comment.Author) && strings.HasSuffix(strings.TrimSpace(comment.Body), marker(key)) {
			return comment, true, nil
		}
	}
	return forge.Comment{}, false, err
}

// post writes a comment, unless the thread has one with its key. No forge takes an idempotency key.
func (r *reporter) post(ctx context.Context, thread *storev1.Thread, key, text string) (forge.Comment, error) {
	if thread.GetPosting() != "" { // it may still be on its way
		if err := bus.Sleep(ctx, time.Until(r.unsure.Add(r.loop.Lease))); err != nil {
			return forge.Comment{}, err
		}
	}
	comment, found, err := r.find(ctx, thread, key)
	if err != nil {
		return comment, err
	}
	if !found {
		// Record first: that stops a gateway which has been replaced, and warns the next one.
		thread.Posting = key
		if err := r.Save(ctx); err != nil {
			return comment, err
		}
		comment, err = r.forge.Post(ctx, placeOf(thread), marked(text, key))
	}
	if err != nil {
		r.unsure = time.Now()
		return comment, fmt.Errorf("write a comment: %w", err)
	}
	thread.Posting = ""
	return comment, nil
}
