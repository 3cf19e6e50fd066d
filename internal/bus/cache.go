package bus

import (
	"context"
	"crypto/sha256"
	"fmt"

	"google.golang.org/protobuf/proto"
)

func cacheSubject(scope, key string) string {
	return fmt.Sprintf("greenlight.blob.%s.cache.%x", scope, sha256.Sum256([]byte(key)))
}

// Remember stores a message under a key, for any process to recall. The first one stays.
func (b *Bus) Remember(ctx context.Context, scope, key string, m proto.Message) error {
	data, err := b.encode(ctx, scope, "", m)
	if err != nil {
		return err
	}
	return b.putOnce(ctx, b.Blobs.stream, cacheSubject(scope, key), data)
}

// Recall reads what was remembered, or fails with ErrNotFound.
func (b *Bus) Recall(ctx context.Context, scope, key string, m proto.Message) error {
	stored, err := b.Blobs.stream.GetLastMsgForSubject(ctx, cacheSubject(scope, key))
	if err != nil {
		return err
	}
	return b.Decode(ctx, stored.Data, m)
}
