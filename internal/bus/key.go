package bus

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"errors"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// EvidenceKey is the installation's signing key, for a gateway. The first call makes it; of two at once, one wins and both read that.
func (b *Bus) EvidenceKey(ctx context.Context) (ed25519.PrivateKey, error) {
	first, err := next(ctx, b.Tokens, keySubject, 0)
	for errors.Is(err, ErrNotFound) {
		seed := make([]byte, ed25519.SeedSize)
		_, _ = rand.Read(seed) // it never fails
		if _, err = b.Append(ctx, keySubject, keySubject, 0, &pb.StoredKey{Ed25519Seed: seed}); err == nil || errors.Is(err, ErrConflict) {
			first, err = next(ctx, b.Tokens, keySubject, 0)
		}
	}
	stored := new(pb.StoredKey)
	if err == nil {
		err = b.Decode(ctx, first.Data, stored)
	}
	if err != nil {
		return nil, err
	}
	if len(stored.GetEd25519Seed()) != ed25519.SeedSize {
		return nil, errors.New("the stored key for evidence is damaged")
	}
	return ed25519.NewKeyFromSeed(stored.GetEd25519Seed()), nil
}
