// Package bus is Greenlight's layout in NATS JetStream: the streams, their
// subjects, and ordered logs with compare-and-append.
package bus

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go/jetstream"
)

// A Bus is a connection on which the streams exist. Its own methods read and write messages in their envelopes.
type Bus struct {
	*Client
	Blobs
	Holds
	// Runs holds states and journals together, so that one sequence number orders all that a watcher sees.
	Runs, Jobs jetstream.Stream
	// These are nil for a worker.
	Tokens, Index, Sessions, Forges jetstream.Stream
}

// Installation is the same for all processes on one store, and for no other store.
func (b *Bus) Installation() string { return b.Runs.CachedInfo().Config.Metadata[installationKey] }

// Check says why the store cannot be used now, if it cannot.
func (b *Bus) Check(ctx context.Context) error {
	if !b.JS.Conn().IsConnected() {
		return errors.New("cannot reach the NATS server given by --nats")
	}
	// Only a leader answers a read.
	if _, err := b.Last(ctx, StateSubject("none")); !errors.Is(err, ErrNotFound) {
		return errors.New("NATS does not serve the streams; a cluster needs most of its servers")
	}
	return nil
}
