package bus

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"fmt"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// EvidenceKeys are an installation's keys. Only a gateway can read them.
type EvidenceKeys struct {
	Signing ed25519.PrivateKey
	// Retired are the keys that signed before it and are still trusted, newest first.
	Retired []ed25519.PublicKey
}

// EvidenceKey is the key that signs now.
func (b *Bus) EvidenceKey(ctx context.Context) (ed25519.PrivateKey, error) {
	keys, err := b.EvidenceKeys(ctx)
	return keys.Signing, err
}

// EvidenceKeys reads the keys. The first call makes one; of two at once, one wins and both read that.
func (b *Bus) EvidenceKeys(ctx context.Context) (EvidenceKeys, error) {
	keys, _, err := b.readKeys(ctx)
	for errors.Is(err, ErrNotFound) {
		_, _, err = b.appendKey(ctx, 0, nil)
		if err == nil || errors.Is(err, ErrConflict) {
			keys, _, err = b.readKeys(ctx)
		}
	}
	return keys, err
}

// RotateEvidenceKey makes a new signing key and erases the old one. Its public half stays trusted, unless
// distrustOld is set, which drops all earlier keys.
func (b *Bus) RotateEvidenceKey(ctx context.Context, distrustOld bool) (ed25519.PrivateKey, error) {
	for {
		old, sequence, err := b.readKeys(ctx)
		if err != nil && !errors.Is(err, ErrNotFound) {
			return nil, err
		}
		var retired []ed25519.PublicKey
		if old.Signing != nil && !distrustOld {
			retired = append([]ed25519.PublicKey{old.Signing.Public().(ed25519.PublicKey)}, old.Retired...)
		}
		key, sequence, err := b.appendKey(ctx, sequence, retired)
		if errors.Is(err, ErrConflict) {
			continue
		}
		if err != nil {
			return nil, err
		}
		return key, b.eraseKeysBefore(ctx, sequence)
	}
}

func (b *Bus) readKeys(ctx context.Context) (keys EvidenceKeys, sequence uint64, err error) {
	last, err := message(b.Tokens.GetLastMsgForSubject(ctx, keySubject))
	if err != nil {
		return keys, 0, err
	}
	stored := new(pb.StoredKey)
	if err := b.Decode(ctx, last.Data, stored); err != nil {
		return keys, 0, err
	}
	if len(stored.GetEd25519Seed()) != ed25519.SeedSize {
		return keys, 0, errors.New("the stored key for evidence is damaged")
	}
	keys.Signing = ed25519.NewKeyFromSeed(stored.GetEd25519Seed())
	for _, public := range stored.GetRetiredPublicKeys() {
		keys.Retired = append(keys.Retired, public)
	}
	return keys, last.Sequence, nil
}

// appendKey stores a new key, if the one at last is still the newest.
func (b *Bus) appendKey(ctx context.Context, last uint64, retired []ed25519.PublicKey) (ed25519.PrivateKey, uint64, error) {
	stored := &pb.StoredKey{Ed25519Seed: make([]byte, ed25519.SeedSize)}
	_, _ = rand.Read(stored.Ed25519Seed) // it never fails
	for _, public := range retired {
		stored.RetiredPublicKeys = append(stored.RetiredPublicKeys, public)
	}
	sequence, err := b.Append(ctx, keySubject, keySubject, last, stored)
	return ed25519.NewKeyFromSeed(stored.GetEd25519Seed()), sequence, err
}

// eraseKeysBefore overwrites the older keys on the disk, with any that a rotation which was cut off has left.
func (b *Bus) eraseKeysBefore(ctx context.Context, sequence uint64) error {
	for {
		oldest, err := next(ctx, b.Tokens, keySubject, 0)
		if err != nil || oldest.Sequence >= sequence {
			return err
		}
		if err := erase(ctx, b.Tokens, oldest.Sequence); err != nil {
			return fmt.Errorf("the new key signs, but the old one is still stored: %w", err)
		}
	}
}
