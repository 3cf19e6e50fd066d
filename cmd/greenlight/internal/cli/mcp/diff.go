package mcp

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// diffPartSize is how many bytes of a patch one call gives.
const diffPartSize = 32 << 10

type diffArgs struct {
	runArgs
	Offset uint64 `json:"offset,omitempty" jsonschema:"the next_offset of the part before"`
}

type diffPart struct {
	Patch      string `json:"patch"`
	Tree       string `json:"tree,omitempty" jsonschema:"if it differs from that of the part before, the work has changed"`
	NextOffset uint64 `json:"next_offset,omitempty" jsonschema:"absent in the last part"`
}

func (c *call) diff(ctx context.Context, args diffArgs) (diffPart, error) {
	run, err := c.client.Find(ctx, args.RunID)
	if err != nil {
		return diffPart{}, err
	}
	patch := run.GetDiff().GetPatch()
	if patch == nil {
		return diffPart{}, fmt.Errorf("run %s has no diff: it has changed nothing, or has not yet carried out its plan", run.GetId())
	}
	if args.Offset >= patch.GetSize() {
		return diffPart{}, fmt.Errorf("the patch has only %d bytes", patch.GetSize())
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	part := &window{skip: args.Offset}
	err = c.client.DownloadPatch(ctx, run, part)
	if err != nil && !errors.Is(err, errFull) {
		return diffPart{}, err
	}
	end := min(len(part.data), diffPartSize)
	for end < len(part.data) && end > diffPartSize-utf8.UTFMax && !utf8.RuneStart(part.data[end]) {
		end--
	}
	result := diffPart{Patch: strings.ToValidUTF8(string(part.data[:end]), "\uFFFD"), Tree: run.GetDiff().GetTree()}
	if end < len(part.data) {
		result.NextOffset = args.Offset + uint64(end)
	}
	return result, nil
}

var errFull = errors.New("the part is full")

// A window keeps what follows the bytes that it skips, until that is more than one part.
type window struct {
	skip uint64
	data []byte
}

func (w *window) Write(p []byte) (int, error) {
	skipped := min(w.skip, uint64(len(p)))
	w.skip -= skipped
	w.data = append(w.data, p[skipped:]...)
	if len(w.data) > diffPartSize {
		return len(p), errFull
	}
	return len(p), nil
}
