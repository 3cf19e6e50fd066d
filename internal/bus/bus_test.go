package bus_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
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

func TestAStoreOfANewerFormatIsRefusedAsAWhole(t *testing.T) {
	b := testbed.Bus(t)
	config := b.Runs.CachedInfo().Config
	config.Metadata["greenlight.format"] = fmt.Sprint(bus.Format + 1)
	_, err := b.JS.UpdateStream(t.Context(), config)
	require.NoError(t, err)
	_, err = bus.Create(t.Context(), b.JS.Conn(), 1)
	require.ErrorContains(t, err, "written by a newer Greenlight; upgrade this one")
}

func TestAStoreOfAnEarlierFormatIsMarkedAndKeepsItsName(t *testing.T) {
	b := testbed.Bus(t)
	config := b.Runs.CachedInfo().Config
	config.Metadata["greenlight.format"] = "1"
	_, err := b.JS.UpdateStream(t.Context(), config)
	require.NoError(t, err)
	upgraded, err := bus.Create(t.Context(), b.JS.Conn(), 1)
	require.NoError(t, err)
	require.Equal(t, fmt.Sprint(bus.Format), upgraded.Runs.CachedInfo().Config.Metadata["greenlight.format"])
	require.Equal(t, b.Installation(), upgraded.Installation())
}

// lossy loses the reply to its first publish.
type lossy struct {
	jetstream.JetStream
	lost bool
}

func (l *lossy) Publish(ctx context.Context, subject string, data []byte, options ...jetstream.PublishOpt) (*jetstream.PubAck, error) {
	ack, err := l.JetStream.Publish(ctx, subject, data, options...)
	if !l.lost {
		l.lost, err = true, nats.ErrTimeout
	}
	return ack, err
}

func TestAnAppendWhoseReplyWasLostIsKnownFromAnothers(t *testing.T) {
	b, subject := testbed.Bus(t), bus.StateSubject("a")
	b.JS = &lossy{JetStream: b.JS}
	sequence, err := b.Append(t.Context(), subject, subject, 0, note("mine"))
	require.NoError(t, err)
	require.EqualValues(t, 1, sequence)
	b.JS = &lossy{JetStream: b.JS}
	_, err = b.Append(t.Context(), subject, subject, 0, note("mine"))
	require.ErrorIs(t, err, bus.ErrConflict)
}

func TestTheEmbeddedServerSyncsEachWrite(t *testing.T) {
	server, err := bus.Embed(t.TempDir())
	require.NoError(t, err)
	defer server.Close()
	require.True(t, server.JetStreamConfig().SyncAlways)
}

func TestABlobIsWrittenOnceAndOneThatWasReplacedIsNeverShown(t *testing.T) {
	b := testbed.Bus(t)
	stream, err := b.JS.Stream(t.Context(), "GREENLIGHT_BLOBS")
	require.NoError(t, err)
	var blob *pb.Blob
	for range 2 {
		blob, err = b.PutBytes(t.Context(), "a", []byte("the diff"))
		require.NoError(t, err)
	}
	chunk, err := stream.GetLastMsgForSubject(t.Context(), bus.BlobSubjects("a"))
	require.NoError(t, err)
	require.EqualValues(t, 1, chunk.Sequence)
	_, err = b.JS.Publish(t.Context(), chunk.Subject, []byte("harmless"))
	require.NoError(t, err)
	start, err := b.Head(t.Context(), blob, 4)
	require.NoError(t, err)
	require.Equal(t, "the ", string(start))
	require.NoError(t, stream.DeleteMsg(t.Context(), 1))
	_, err = b.Head(t.Context(), blob, 4)
	require.ErrorContains(t, err, "is damaged")
}

func TestASourceLastsWhileAnyoneHoldsIt(t *testing.T) {
	b, ctx := testbed.Bus(t), t.Context()
	var (
		users errgroup.Group
		blob  atomic.Pointer[pb.Blob]
	)
	for _, holder := range []string{"a", "b", "c"} {
		users.Go(func() (err error) {
			for i := 0; i < 40 && err == nil; i++ {
				if err := b.Hold(ctx, "source", holder); err != nil {
					return err
				}
				stored, failure := b.PutBytes(ctx, "source", []byte("code"))
				blob.Store(stored)
				err = errors.Join(failure, b.Get(ctx, stored, io.Discard), b.Release(ctx, "source", holder))
			}
			return err
		})
	}
	require.NoError(t, users.Wait())
	require.ErrorIs(t, b.Get(ctx, blob.Load(), io.Discard), bus.ErrNotFound)
}

func TestARequestThatIsNeverAnsweredEndsLongBeforeItsCallersDeadline(t *testing.T) {
	b := testbed.Bus(t)
	require.NoError(t, b.JS.DeleteStream(t.Context(), "GREENLIGHT_RUNS"))
	_, err := b.JS.Conn().SubscribeSync("greenlight.run.>") // it hears, and is silent
	require.NoError(t, err)
	ctx, stop := context.WithTimeout(t.Context(), time.Hour)
	defer stop()
	ended := make(chan error)
	go func() {
		_, err := b.JS.Publish(ctx, bus.StateSubject("a"), nil)
		ended <- err
	}()
	require.ErrorIs(t, testbed.Receive(t, ended), context.DeadlineExceeded)
}

func TestAFullDiskIsKnownByWhatGitSays(t *testing.T) {
	for said, want := range map[string]bool{
		"error: failed to write new configuration file /tmp/a/.git/config.lock": true,
		"fatal: unable to write new index file":                                 true,
		"cannot update ref 'HEAD': couldn't write '/tmp/a/.git/HEAD.lock'":      true,
		"error: could not lock config file .git/config: Permission denied":      false,
	} {
		require.Equal(t, want, bus.Full(errors.New(said)), said)
	}
}
