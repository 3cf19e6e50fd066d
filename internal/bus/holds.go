package bus

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// Holds keeps shared blobs for as long as anything needs them.
//
// A source's archive, and the baselines that were run on it, are in a scope that a tenant's runs share.
// Runs and uploads hold it, each with a message, and the last to let go removes it. Holds and the
// mark of removal are one log with compare-and-append, so no hold can slip in between the look and the purge.
type Holds struct {
	client *Client
	stream jetstream.Stream
}

// removal is the holder of the mark of removal.
const removal = "removal"

// SourceScope is the scope of one tenant's copy of an archive.
func SourceScope(tenant string, archive *pb.Blob) string {
	return fmt.Sprintf("source-%.16x", sha256.Sum256([]byte(tenant+" "+archive.GetSha256())))
}

func holdSubject(scope, holder string) string { return "greenlight.blob." + scope + ".hold." + holder }

// appendHold stores a hold, or the mark of removal, if the scope's newest hold has the sequence last.
func (h Holds) appendHold(ctx context.Context, scope, holder string, last uint64) (uint64, error) {
	expected := jetstream.WithExpectLastSequenceForSubject(last, holdSubject(scope, "*"))
	sequence, _, err := h.client.publish(ctx, holdSubject(scope, holder), nil, expected)
	return sequence, err
}

// Hold keeps what is in a scope from now until Release. What was there before may be gone.
func (h Holds) Hold(ctx context.Context, scope, holder string) error {
	for {
		last, err := h.lastHold(ctx, scope)
		if err == nil {
			_, err = h.appendHold(ctx, scope, holder, last)
		}
		if !errors.Is(err, ErrConflict) {
			return err
		}
	}
}

// Release ends a hold, and removes the scope if that was the last.
func (h Holds) Release(ctx context.Context, scope, holder string) error {
	if err := h.stream.Purge(ctx, jetstream.WithPurgeSubject(holdSubject(scope, holder))); err != nil {
		return err
	}
	for {
		last, err := h.lastHold(ctx, scope)
		if err != nil || last != 0 {
			return err
		}
		mark, err := h.appendHold(ctx, scope, removal, 0)
		if err == nil {
			return h.remove(ctx, scope, mark)
		}
		if !errors.Is(err, ErrConflict) {
			return err
		}
	}
}

// lastHold gives the sequence of a scope's newest hold, or zero. It finishes any removal that has begun.
func (h Holds) lastHold(ctx context.Context, scope string) (uint64, error) {
	last, err := message(h.stream.GetLastMsgForSubject(ctx, holdSubject(scope, "*")))
	switch {
	case errors.Is(err, ErrNotFound):
		return 0, nil
	case err == nil && last.Subject == holdSubject(scope, removal):
		return 0, h.remove(ctx, scope, last.Sequence)
	}
	return last.Sequence, err
}

// remove spares what was written after the mark, so one that comes late takes nothing from a new holder.
func (h Holds) remove(ctx context.Context, scope string, mark uint64) error {
	if err := h.eraseEdges(ctx, scope, mark); err != nil {
		return err
	}
	return h.stream.Purge(ctx, jetstream.WithPurgeSubject(BlobSubjects(scope)), jetstream.WithPurgeSequence(mark+1))
}

// Holders gives each scope that has anything in it, with those who hold it. A run's own has none.
func (h Holds) Holders(ctx context.Context) (map[string][]string, error) {
	subjects, err := h.client.Subjects(ctx, h.stream, BlobSubjects("*"))
	holders := map[string][]string{}
	for _, subject := range subjects {
		tokens := strings.Split(subject, ".")
		scope, kind := tokens[2], tokens[3]
		if kind == "hold" {
			holders[scope] = append(holders[scope], tokens[4])
		} else if holders[scope] == nil {
			holders[scope] = nil // the scope is listed even if nobody holds it
		}
	}
	return holders, err
}

// Held reports whether a run or an upload holds a source's scope. It only reads, so a worker may ask.
func (h Holds) Held(ctx context.Context, scope string) (bool, error) {
	last, err := message(h.stream.GetLastMsgForSubject(ctx, holdSubject(scope, "*")))
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return last.Subject != holdSubject(scope, removal), nil
}
