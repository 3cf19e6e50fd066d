package api

import (
	"context"
	"crypto/ed25519"
	"log/slog"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/evidence"
	"github.com/greenlight/greenlight/services/gateway/access"
)

// PublicKeys handles GetEvidenceKey.
type PublicKeys struct {
	Keys interface {
		EvidenceKeys(context.Context) (bus.EvidenceKeys, error)
	}
}

// GetEvidenceKey implements RunService.
func (p PublicKeys) GetEvidenceKey(ctx context.Context, _ *pb.GetEvidenceKeyRequest) (*pb.GetEvidenceKeyResponse, error) {
	keys, err := p.Keys.EvidenceKeys(ctx)
	if err != nil {
		return nil, err
	}
	response := &pb.GetEvidenceKeyResponse{PublicKey: evidence.PEM(keys.Signing)}
	for _, key := range keys.Retired {
		response.RetiredPublicKeys = append(response.RetiredPublicKeys, evidence.PublicPEM(key))
	}
	return response, nil
}

// KeyRotation handles RotateEvidenceKey.
type KeyRotation struct {
	Keys interface {
		RotateEvidenceKey(ctx context.Context, distrustOld bool) (ed25519.PrivateKey, error)
	}
	Log *slog.Logger
}

// RotateEvidenceKey implements AdminService.
func (k KeyRotation) RotateEvidenceKey(ctx context.Context, request *pb.RotateEvidenceKeyRequest) (*pb.RotateEvidenceKeyResponse, error) {
	distrustOld := request.GetDistrustOldKeys()
	key, err := k.Keys.RotateEvidenceKey(ctx, distrustOld)
	if err != nil {
		return nil, err
	}
	id := evidence.KeyID(key.Public().(ed25519.PublicKey))
	k.Log.Info("evidence key rotated", "key", id, "old_keys_distrusted", distrustOld, "by", access.CallerOf(ctx).Actor)
	return &pb.RotateEvidenceKeyResponse{KeyId: id}, nil
}
