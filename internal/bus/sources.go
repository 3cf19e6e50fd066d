package bus

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// A source's archive, and the baselines that were run on it, are in a scope that a tenant's runs share.
// Runs and uploads hold it, each with a message, and the last to let go removes it. Holds and the
// mark of removal are one log with compare-and-append, so no hold can slip in between the look and the purge.

const removal = "removal"

// SourceScope is the scope of one tenant's copy of an archive.
func SourceScope(tenant string, archive *pb.Blob) string {
	return fmt.Sprintf("source-%.16x", sha256.Sum256([]byte(tenant+" "+archive.GetSha256())))
}

func holdSubject(scope, holder string) string { return "greenlight.blob." + scope + ".hold." + holder }

// appendHold stores a hold, or the mark of removal, if the scope's newest hold has the sequence last.
func (b *Bus) appendHold(ctx context.Context, scope, holder string, last uint64) (uint64, error) {
	expected := jetstream.WithExpectLastSequenceForSubject(last, holdSubject(scope, "*"))
	sequence, _, err := b.publish(ctx, holdSubject(scope, holder), nil, expected)
	return sequence, err
}

// Hold keeps what is in a scope from now until Release. What was there before may be gone.
func (b *Bus) Hold(ctx context.Context, scope, holder string) error {
	for {
		last, err := b.lastHold(ctx, scope)
		if err == nil {
			_, err = b.appendHold(ctx, scope, holder, last)
		}
		if !errors.Is(err, ErrConflict) {
			return err
		}
	}
}

// Release ends a hold, and removes the scope if that was the last.
func (b *Bus) Release(ctx context.Context, scope, holder string) error {
	if err := b.blobs.Purge(ctx, jetstream.WithPurgeSubject(holdSubject(scope, holder))); err != nil {
		return err
	}
	for {
		last, err := b.lastHold(ctx, scope)
		if err != nil || last != 0 {
			return err
		}
		mark, err := b.appendHold(ctx, scope, removal, 0)
		if err == nil {
			return b.remove(ctx, scope, mark)
		}
		if !errors.Is(err, ErrConflict) {
			return err
		}
	}
}

// lastHold gives the sequence of a scope's newest hold, or zero. It finishes any removal that has begun.
func (b *Bus) lastHold(ctx context.Context, scope string) (uint64, error) {
	last, err := message(b.blobs.GetLastMsgForSubject(ctx, holdSubject(scope, "*")))
	switch {
	case errors.Is(err, ErrNotFound):
		return 0, nil
	case err == nil && last.Subject == holdSubject(scope, removal):
		return 0, b.remove(ctx, scope, last.Sequence)
	}
	return last.Sequence, err
}

// remove spares what was written after the mark, so one that comes late takes nothing from a new holder.
func (b *Bus) remove(ctx context.Context, scope string, mark uint64) error {
	if err := b.eraseEdges(ctx, scope, mark); err != nil {
		return err
	}
	return b.blobs.Purge(ctx, jetstream.WithPurgeSubject(BlobSubjects(scope)), jetstream.WithPurgeSequence(mark+1))
}

// RemoveBlobs removes all that is in a scope.
func (b *Bus) RemoveBlobs(ctx context.Context, scope string) error {
	return b.blobs.Purge(ctx, jetstream.WithPurgeSubject(BlobSubjects(scope)))
}

// RemoveRun removes all that a run has stored of its own. Its state goes after all that is found through it,
// so whoever finds the state can begin again. Its blobs go last, as the state cannot be read without them.
func (b *Bus) RemoveRun(ctx context.Context, run string) error {
	if err := b.Runs.Purge(ctx, jetstream.WithPurgeSubject("greenlight.run."+run+".*.>")); err != nil {
		return err
	}
	if err := b.Index.Purge(ctx, jetstream.WithPurgeSubject(IndexSubject(run, "*"))); err != nil {
		return err
	}
	if err := b.Runs.Purge(ctx, jetstream.WithPurgeSubject(StateSubject(run))); err != nil {
		return err
	}
	return b.RemoveBlobs(ctx, run)
}

func chargeSubject(scope, tenant, size string) string {
	return "greenlight.blob." + scope + ".charge." + tenant + "." + size
}

// ChargeSource notes that a tenant stores an archive. The note is in the archive's scope, and so goes with it.
func (b *Bus) ChargeSource(ctx context.Context, tenant string, archive *pb.Blob) error {
	return b.putChunk(ctx, chargeSubject(archive.GetScope(), tenant, fmt.Sprint(archive.GetSize())), nil)
}

// SourceSizes gives the bytes of each archive that is charged to a tenant, by scope.
func (b *Bus) SourceSizes(ctx context.Context, tenant string) (map[string]uint64, error) {
	subjects, err := b.Subjects(ctx, b.blobs, chargeSubject("*", tenant, "*"))
	sizes := map[string]uint64{}
	for _, subject := range subjects {
		tokens := strings.Split(subject, ".")
		sizes[tokens[2]], _ = strconv.ParseUint(tokens[5], 10, 64)
	}
	return sizes, err
}

// Holders gives each scope that has anything in it, with those who hold it. A run's own has none.
func (b *Bus) Holders(ctx context.Context) (map[string][]string, error) {
	subjects, err := b.Subjects(ctx, b.blobs, BlobSubjects("*"))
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
