package bus_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protodelim"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/testbed"
)

func TestABackupForAClientOfFormat1PassesItsCheckAndRestores(t *testing.T) {
	ctx, b, subject := t.Context(), testbed.Bus(t), bus.StateSubject("a")
	_, err := b.Append(ctx, subject, subject, 0, &pb.Record{})
	require.NoError(t, err)
	var backup bytes.Buffer
	require.NoError(t, b.Backups().BackupForOldClient(ctx, &backup))

	unpacked, err := gzip.NewReader(bytes.NewReader(backup.Bytes()))
	require.NoError(t, err)
	var heading pb.Saved
	require.NoError(t, protodelim.UnmarshalFrom(bufio.NewReader(unpacked), &heading))
	asItReads, _ := strconv.ParseUint(string(heading.GetData()), 10, 32)
	require.LessOrEqual(t, asItReads, uint64(1))

	runs, err := testbed.Bus(t).Backups().Restore(ctx, bytes.NewReader(backup.Bytes()), func() error { return nil })
	require.NoError(t, err)
	require.Equal(t, 1, runs)
}

func TestABackupOfANewerFormatCanBeSavedButNotRestored(t *testing.T) {
	newer := strconv.Itoa(bus.Format + 1)
	for _, format := range []string{newer, "format " + newer} {
		var backup bytes.Buffer
		packed := gzip.NewWriter(&backup)
		for _, saved := range []*pb.Saved{{Subject: "greenlight backup", Data: []byte(format)}, {Subject: bus.StateSubject("a")}, {}} {
			_, err := protodelim.MarshalTo(packed, saved)
			require.NoError(t, err)
		}
		require.NoError(t, packed.Close())

		runs, err := bus.CountRuns(bytes.NewReader(backup.Bytes()))
		require.NoError(t, err)
		require.Equal(t, 1, runs)

		_, err = testbed.Bus(t).Backups().Restore(t.Context(), bytes.NewReader(backup.Bytes()), func() error { return nil })
		require.ErrorIs(t, err, bus.ErrNewerFormat)
		require.NotErrorIs(t, err, bus.ErrHalfRestored)
	}
}
