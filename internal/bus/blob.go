package bus

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// Blobs stores large data as chunks under subjects made of its digest, each written once. The
// JetStream object store is not used because a second put of an object stalls
// its readers, and runs on one commit upload the same source at the same time.
type Blobs struct {
	client *Client
	stream jetstream.Stream
}

const chunkSize = 512 << 10

func chunkSubject(blob *pb.Blob, n uint64) string {
	return fmt.Sprintf("greenlight.blob.%s.%s.%d", blob.GetScope(), blob.GetSha256(), n)
}

func chunks(blob *pb.Blob) uint64 { return (blob.GetSize() + chunkSize - 1) / chunkSize }

// Measure gives the name under which Store would keep content, less its scope.
func Measure(content io.ReadSeeker) (*pb.Blob, error) {
	if _, err := content.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	digest := sha256.New()
	size, err := io.Copy(digest, content)
	return &pb.Blob{Sha256: hex.EncodeToString(digest.Sum(nil)), Size: uint64(size)}, err
}

// nameOf is the blob that PutBytes would give.
func nameOf(scope string, data []byte) *pb.Blob {
	return &pb.Blob{Scope: scope, Sha256: fmt.Sprintf("%x", sha256.Sum256(data)), Size: uint64(len(data))}
}

// Put stores all of content. Storing the same bytes again costs one read.
func (b Blobs) Put(ctx context.Context, scope string, content io.ReadSeeker) (*pb.Blob, error) {
	blob, err := Measure(content)
	if err != nil {
		return nil, err
	}
	blob.Scope = scope
	return blob, b.Store(ctx, blob, content)
}

// Store is Put for content that has been measured.
func (b Blobs) Store(ctx context.Context, blob *pb.Blob, content io.ReadSeeker) error {
	if stored, err := b.Has(ctx, blob); stored || err != nil {
		return err
	}
	if _, err := content.Seek(0, io.SeekStart); err != nil {
		return err
	}
	buffer := make([]byte, min(blob.GetSize(), chunkSize))
	for n := range chunks(blob) {
		chunk := buffer[:min(chunkSize, blob.GetSize()-n*chunkSize)]
		if _, err := io.ReadFull(content, chunk); err != nil {
			return err
		}
		if err := b.client.putOnce(ctx, b.stream, chunkSubject(blob, n), chunk); err != nil {
			return fmt.Errorf("store a blob: %w", err)
		}
	}
	return nil
}

// Has reports whether a blob is stored whole. Chunks are written in order, so the last one tells.
func (b Blobs) Has(ctx context.Context, blob *pb.Blob) (bool, error) {
	if blob.GetSize() == 0 {
		return true, nil
	}
	_, err := b.stream.GetLastMsgForSubject(ctx, chunkSubject(blob, chunks(blob)-1))
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// Get writes a blob to w, a chunk at a time, and then checks its digest.
func (b Blobs) Get(ctx context.Context, blob *pb.Blob, w io.Writer) error {
	digest := sha256.New()
	for n := range chunks(blob) {
		chunk, err := b.readChunk(ctx, chunkSubject(blob, n))
		if err != nil {
			return fmt.Errorf("read blob %.12s: %w", blob.GetSha256(), err)
		}
		if _, err := io.MultiWriter(digest, w).Write(chunk); err != nil {
			return err
		}
	}
	if blob != nil && hex.EncodeToString(digest.Sum(nil)) != blob.GetSha256() {
		return fmt.Errorf("blob %.12s is damaged", blob.GetSha256())
	}
	return nil
}

// Head returns the first n bytes of a blob, or all of a shorter one. It reads
// the rest too: a worker may write blobs, so only the digest shows that these are the bytes.
func (b Blobs) Head(ctx context.Context, blob *pb.Blob, n int) ([]byte, error) {
	start := make(head, 0, min(uint64(n), blob.GetSize()))
	err := b.Get(ctx, blob, &start)
	return start, err
}

type head []byte

func (h *head) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), cap(*h)-len(*h))]...)
	return len(p), nil
}

// PutBytes stores data.
func (b Blobs) PutBytes(ctx context.Context, scope string, data []byte) (*pb.Blob, error) {
	return b.Put(ctx, scope, bytes.NewReader(data))
}

// Copy stores a blob in another scope too. It holds the whole of it in memory.
func (b Blobs) Copy(ctx context.Context, blob *pb.Blob, scope string) (*pb.Blob, error) {
	var data bytes.Buffer
	if err := b.Get(ctx, blob, &data); err != nil {
		return nil, err
	}
	return b.PutBytes(ctx, scope, data.Bytes())
}

// PutMessage stores m. An empty message needs no blob, and gives nil.
func (b Blobs) PutMessage(ctx context.Context, scope string, m proto.Message) (*pb.Blob, error) {
	data, err := proto.MarshalOptions{Deterministic: true}.Marshal(m)
	if err != nil || len(data) == 0 {
		return nil, err
	}
	return b.PutBytes(ctx, scope, data)
}

// GetMessage reads a blob into m. A nil blob is the empty message.
func (b Blobs) GetMessage(ctx context.Context, blob *pb.Blob, m proto.Message) error {
	var data bytes.Buffer
	if err := b.Get(ctx, blob, &data); err != nil {
		return err
	}
	return proto.Unmarshal(data.Bytes(), m)
}

// RemoveBlobs removes all that is in a scope.
func (b Blobs) RemoveBlobs(ctx context.Context, scope string) error {
	return b.stream.Purge(ctx, jetstream.WithPurgeSubject(BlobSubjects(scope)))
}
