package store

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go/jetstream"

	storev1 "github.com/greenlight/greenlight/gen/greenlight/store/v1"
	"github.com/greenlight/greenlight/internal/bus"
)

// Sessions keeps the hashes of sign-in links and of browsers' sessions. Their stream forgets them by itself.
type Sessions struct{ bus *bus.Bus }

// Put stores a session if the one under that id still has the given version, or zero for none. It reports whether it did.
func (s *Sessions) Put(ctx context.Context, id string, version uint64, session *storev1.Session) (bool, error) {
	subject := bus.SessionSubject(id)
	_, err := s.bus.Append(ctx, subject, subject, version, session)
	if errors.Is(err, ErrConflict) {
		return false, nil
	}
	return err == nil, err
}

// Get gives nil if there is no session with that id.
func (s *Sessions) Get(ctx context.Context, id string) (session *storev1.Session, version uint64, err error) {
	message, err := s.bus.Sessions.GetLastMsgForSubject(ctx, bus.SessionSubject(id))
	if errors.Is(err, ErrNotFound) {
		return nil, 0, nil
	}
	if err != nil {
		return nil, 0, err
	}
	session = new(storev1.Session)
	return session, message.Sequence, s.bus.Decode(ctx, message.Data, session)
}

// Remove takes a session away.
func (s *Sessions) Remove(ctx context.Context, id string) error {
	return s.bus.Sessions.Purge(ctx, jetstream.WithPurgeSubject(bus.SessionSubject(id)))
}
