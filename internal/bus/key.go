package bus

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"fmt"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// Keys keeps the keys that sign evidence.
type Keys struct{ bus *Bus }

// Keys needs a bus that Create gave.
func (b *Bus) Keys() Keys { return Keys{b} }

// EvidenceKeys are an installation's keys. Only a gateway can read them.
type EvidenceKeys struct {
	Signing ed25519.PrivateKey
	// Retired are the keys that signed before it and are still trusted, newest first.
	Retired []ed25519.PublicKey
}

// EvidenceKey is the key that signs now.
func (k Keys) EvidenceKey(ctx context.Context) (ed25519.PrivateKey, error) {
	keys, err := k.EvidenceKeys(ctx)
	return keys.Signing, err
}

// EvidenceKeys reads the keys. The first call makes one; of two at once, one wins and both read that.
func (k Keys) EvidenceKeys(ctx context.Context) (EvidenceKeys, error) {
	keys, _, err := k.readKeys(ctx)
	for errors.Is(err, ErrNotFound) {
		_, _, err = k.appendKey(ctx, 0, nil)
		if err == nil || errors.Is(err, ErrConflict) {
			keys, _, err = k.readKeys(ctx)
		}
	}
	return keys, err
}

// RotateEvidenceKey makes a new signing key and erases the old one. Its public half stays trusted, unless
// distrustOld is set, which drops all earlier keys.
func (k Keys) RotateEvidenceKey(ctx context.Context, distrustOld bool) (ed25519.PrivateKey, error) {
	for {
		old, sequence, err := k.readKeys(ctx)
		if err != nil && !errors.Is(err, ErrNotFound) {
			return nil, err
		}
		var retired []ed25519.PublicKey
		if old.Signing != nil && !distrustOld {
			retired = append([]ed25519.PublicKey{old.Signing.Public().(ed25519.PublicKey)}, old.Retired...)
		}
		key, sequence, err := k.appendKey(ctx, sequence, retired)
		if errors.Is(err, ErrConflict) {
			continue
		}
		if err != nil {
			return nil, err
		}
		return key, k.eraseKeysBefore(ctx, sequence)
	}
}

func (k Keys) readKeys(ctx context.Context) (keys EvidenceKeys, sequence uint64, err error) {
	last, err := message(k.bus.Tokens.GetLastMsgForSubject(ctx, keySubject))
	if err != nil {
		return keys, 0, err
	}
	stored := new(pb.StoredKey)
	if err := k.bus.Decode(ctx, last.Data, stored); err != nil {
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
func (k Keys) appendKey(ctx context.Context, last uint64, retired []ed25519.PublicKey) (ed25519.PrivateKey, uint64, error) {
	stored := &pb.StoredKey{Ed25519Seed: make([]byte, ed25519.SeedSize)}
	_, _ = rand.Read(stored.Ed25519Seed) // it never fails
	for _, public := range retired {
		stored.RetiredPublicKeys = append(stored.RetiredPublicKeys, public)
	}
	sequence, err := k.bus.Append(ctx, keySubject, keySubject, last, stored)
	return ed25519.NewKeyFromSeed(stored.GetEd25519Seed()), sequence, err
}

// eraseKeysBefore overwrites the older keys on the disk, with any that a rotation which was cut off has left.
func (k Keys) eraseKeysBefore(ctx context.Context, sequence uint64) error {
	for {
		oldest, err := next(ctx, k.bus.Tokens, keySubject, 0)
		if err != nil || oldest.Sequence >= sequence {
			return err
		}
		if err := erase(ctx, k.bus.Tokens, oldest.Sequence); err != nil {
			return fmt.Errorf("the new key signs, but the old one is still stored: %w", err)
		}
	}
}
