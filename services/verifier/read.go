package verifier

import (
	"bytes"
	"compress/gzip"
	"context"
	"io"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/runners/report"
)

// readPass parses what each check stored, and notes the numbers and the failures in its result.
func readPass(ctx context.Context, b *bus.Bus, checks *pb.CheckRun) (*pass, error) {
	p := &pass{CheckRun: checks}
	for _, result := range checks.GetResults() {
		log, err := unpack(ctx, b, result.GetLog())
		if err != nil {
			return nil, err
		}
		junit, err := unpack(ctx, b, result.GetJunit())
		if err != nil {
			return nil, err
		}
		tests, err := report.Read(cancellable{ctx, log}, cancellable{ctx, junit})
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err != nil {
			result.Unreadable = err.Error()
		}
		p.checks = append(p.checks, newCheck(result, tests))
	}
	return p, nil
}

// A cancellable reader fails once its context has ended.
type cancellable struct {
	ctx context.Context
	io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if c.ctx.Err() != nil {
		return 0, c.ctx.Err()
	}
	return c.Reader.Read(p)
}

func unpack(ctx context.Context, b *bus.Bus, blob *pb.Blob) (io.Reader, error) {
	var packed bytes.Buffer
	if blob == nil {
		return &packed, nil
	}
	if err := b.Get(ctx, blob, &packed); err != nil {
		return nil, err
	}
	return gzip.NewReader(&packed)
}
