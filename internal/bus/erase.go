package bus

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
)

// NATS keeps messages in files of 8 MiB. A purge only marks them, and their bytes stay until most of their
// file is dead. So the chunks at each end of a blob, which share a file with other data, are overwritten.
// To do that to all would write a large source many times over, and the files between go by themselves.
const chunksPerFile = (8 << 20) / chunkSize

// eraseEdges overwrites and removes those chunks of a scope's blobs, up to a sequence.
func (h Holds) eraseEdges(ctx context.Context, scope string, last uint64) error {
	subjects, err := h.client.Subjects(ctx, h.stream, "greenlight.blob."+scope+".*.*")
	if err != nil {
		return err
	}
	lastChunk := map[string]int{}
	for _, subject := range subjects {
		digest, n := chunkOf(subject)
		lastChunk[digest] = max(lastChunk[digest], n)
	}
	for _, subject := range subjects {
		digest, n := chunkOf(subject)
		inner := n >= chunksPerFile && n <= lastChunk[digest]-chunksPerFile
		if inner || strings.HasPrefix(subject, holdSubject(scope, "")) {
			continue
		}
		chunk, err := next(ctx, h.stream, subject, 0)
		if err == nil && chunk.Sequence <= last {
			err = erase(ctx, h.stream, chunk.Sequence)
		}
		if err != nil && !errors.Is(err, ErrNotFound) {
			return err
		}
	}
	return nil
}

// chunkOf reads a chunk's subject. Any other in a scope counts as a first chunk.
func chunkOf(subject string) (digest string, n int) {
	tokens := strings.Split(subject, ".")
	n, _ = strconv.Atoi(tokens[4])
	return tokens[3], n
}

// erase overwrites and removes a message, unless another process has.
func erase(ctx context.Context, stream jetstream.Stream, sequence uint64) error {
	err := stream.SecureDeleteMsg(ctx, sequence)
	if err != nil && isGone(ctx, stream, sequence) {
		return nil
	}
	return err
}

func isGone(ctx context.Context, stream jetstream.Stream, sequence uint64) bool {
	_, err := stream.GetMsg(ctx, sequence)
	return errors.Is(err, ErrNotFound)
}
