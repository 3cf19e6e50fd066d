package bus_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/testbed"
)

func note(text string) *pb.Note { return &pb.Note{Text: text} }

func TestOnlyOneOfRacingAppendsLands(t *testing.T) {
	b, subject := testbed.Bus(t), bus.StateSubject("a")
	failures := make(chan error)
	for i := range 8 {
		go func() {
			_, err := b.Append(t.Context(), subject, subject, 0, note(fmt.Sprint(i)))
			failures <- err
		}()
	}
	landed := 0
	for range 8 {
		if err := <-failures; err == nil {
			landed++
		} else {
			require.ErrorIs(t, err, bus.ErrConflict)
		}
	}
	require.Equal(t, 1, landed)
}

func TestAMessageOverTheServersLimitComesBackWhole(t *testing.T) {
	b, subject, text := testbed.Bus(t), bus.StateSubject("a"), strings.Repeat("0123456789", 300_000)
	_, err := b.Append(t.Context(), subject, subject, 0, note(text))
	require.NoError(t, err)
	stored, err := b.Last(t.Context(), subject)
	require.NoError(t, err)
	var got pb.Note
	require.NoError(t, b.Decode(t.Context(), stored.Data, &got))
	require.Equal(t, text, got.GetText())
}

func TestBlobsOfEverySizeComeBack(t *testing.T) {
	b := testbed.Bus(t)
	for _, size := range []int{0, 1, 512<<10 - 1, 512 << 10, 512<<10 + 1, 3 << 20} {
		content := bytes.Repeat([]byte("abcdefg"), size/7+1)[:size]
		var puts errgroup.Group
		blobs := make([]*pb.Blob, 3)
		for i := range blobs { // runs on one commit upload the same source at once
			puts.Go(func() (err error) {
				blobs[i], err = b.PutBytes(t.Context(), "a", content)
				return err
			})
		}
		require.NoError(t, puts.Wait())
		var got bytes.Buffer
		require.NoError(t, b.Get(t.Context(), blobs[2], &got))
		require.True(t, bytes.Equal(content, got.Bytes()), "size %d", size)
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	data, err := proto.Marshal(&pb.Envelope{Format: bus.Format + 1})
	require.NoError(t, err)
	require.ErrorIs(t, testbed.Bus(t).Decode(t.Context(), data, new(pb.Record)), bus.ErrNewerFormat)
}
