package store

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go/jetstream"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
)

// Tokens keeps the hashes of bearer tokens.
type Tokens struct{ bus *bus.Bus }

// Add stores a token under its id.
func (t *Tokens) Add(ctx context.Context, stored *pb.StoredToken) error {
	subject := bus.TokenSubject(stored.GetToken().GetId())
	_, err := t.bus.Append(ctx, subject, subject, 0, stored)
	return err
}

// Get gives nil if there is no token with that id.
func (t *Tokens) Get(ctx context.Context, id string) (*pb.StoredToken, error) {
	return t.read(ctx, bus.TokenSubject(id))
}

// All gives every tenant's tokens.
func (t *Tokens) All(ctx context.Context) ([]*pb.Token, error) {
	subjects, err := t.bus.Subjects(ctx, t.bus.Tokens, bus.TokenSubject("*"))
	if err != nil {
		return nil, err
	}
	var all []*pb.Token
	for _, subject := range subjects {
		stored, err := t.read(ctx, subject)
		if err != nil {
			return nil, err
		}
		if stored.GetToken() != nil { // not one that was just revoked, nor the evidence key, which shares the stream
			all = append(all, stored.GetToken())
		}
	}
	return all, nil
}

// Remove takes a token away.
func (t *Tokens) Remove(ctx context.Context, id string) error {
	return t.bus.Tokens.Purge(ctx, jetstream.WithPurgeSubject(bus.TokenSubject(id)))
}

func (t *Tokens) read(ctx context.Context, subject string) (*pb.StoredToken, error) {
	message, err := t.bus.Tokens.GetLastMsgForSubject(ctx, subject)
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	stored := new(pb.StoredToken)
	return stored, t.bus.Decode(ctx, message.Data, stored)
}
