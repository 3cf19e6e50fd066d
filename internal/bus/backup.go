package bus

import (
	"bufio"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/encoding/protodelim"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// A backup is gzip of length-prefixed pb.Saved: a heading, the messages, and an empty one.
// It has no queues, as the outbox makes them again from the states.
const backupHeading = "greenlight backup"

// formatPrefix may stand before the number in a heading.
const formatPrefix = "format "

// ErrHalfRestored means that a restore began on the store and did not end.
var ErrHalfRestored = errors.New("the store holds only a part of a backup; remove it, and restore again")

// Backups writes a store to a file, and fills an empty store from one.
type Backups struct{ bus *Bus }

// Backups needs a bus that Create gave.
func (b *Bus) Backups() Backups { return Backups{b} }

// Backup writes the runs as they stood at one moment, while they go on. Blobs are
// stored before what refers to them, so reading them afterwards finds all that is needed.
func (b Backups) Backup(ctx context.Context, w io.Writer) error {
	return b.backup(ctx, w, strconv.Itoa(Format))
}

// BackupForOldClient is Backup for a client of format 1, which deletes a file whose heading has a higher number.
// It takes a heading that is no plain number for format 0.
func (b Backups) BackupForOldClient(ctx context.Context, w io.Writer) error {
	return b.backup(ctx, w, formatPrefix+strconv.Itoa(Format))
}

func (b Backups) backup(ctx context.Context, w io.Writer, format string) error {
	// Made now if need be, or a restored installation would not know what this one goes on to sign.
	if _, err := b.bus.Keys().EvidenceKey(ctx); err != nil {
		return err
	}
	packed, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
	save := func(subject string, data []byte) error {
		_, err := protodelim.MarshalTo(packed, &pb.Saved{Subject: subject, Data: data})
		return err
	}
	if err := save(backupHeading, []byte(format)); err != nil {
		return err
	}
	// The forges come first: a comment that is read again finds its run, but a run that is missing would leave its comment unanswered.
	for _, stream := range []jetstream.Stream{b.bus.Forges, b.bus.Runs, b.bus.Blobs.stream, b.bus.Tokens} {
		if err := b.saveStream(ctx, stream, save); err != nil && !errors.Is(err, ErrNotFound) {
			return err
		}
	}
	return errors.Join(save("", nil), packed.Close())
}

// saveStream gives save each message that a stream holds now. It fails with ErrNotFound if the last ones have been removed.
func (b Backups) saveStream(ctx context.Context, stream jetstream.Stream, save func(subject string, data []byte) error) error {
	end, err := b.bus.End(ctx, stream)
	if err != nil {
		return err
	}
	if stream == b.bus.Tokens || stream == b.bus.Forges {
		end = math.MaxUint64 // a write meanwhile puts the only copy past the end
	}
	var last uint64
	for last < end {
		m, err := next(ctx, stream, ">", last)
		if err != nil {
			return err
		}
		if m.Sequence > end {
			break
		}
		if err := save(m.Subject, m.Data); err != nil {
			return err
		}
		last = m.Sequence
	}
	return nil
}

// Restore fills an empty store, on which no service runs. It reads the whole backup before it writes anything.
// Until finish has returned, the store is marked, and does not open.
func (b Backups) Restore(ctx context.Context, file io.ReadSeeker, finish func() error) (runs int, err error) {
	for _, stream := range []jetstream.Stream{b.bus.Runs, b.bus.Jobs, b.bus.Blobs.stream, b.bus.Tokens, b.bus.Forges} {
		if info := stream.CachedInfo(); info.State.LastSeq > 0 || info.State.Consumers > 0 {
			return 0, errors.New("the store has been used; restore into a new --data-dir, " +
				"or a NATS without the GREENLIGHT streams, before any service starts")
		}
	}
	runs, err = countRuns(file, checkFormat)
	if err != nil {
		return 0, err
	}
	config := b.bus.Runs.CachedInfo().Config
	config.Metadata = maps.Clone(config.Metadata)
	config.Metadata[restoringKey] = "yes"
	if _, err := b.bus.JS.UpdateStream(ctx, config); err != nil {
		return 0, err
	}
	if err := b.publishBackup(ctx, file); err != nil {
		return 0, halfRestored(err)
	}
	if err := finish(); err != nil {
		return 0, halfRestored(err)
	}
	delete(config.Metadata, restoringKey)
	if _, err := b.bus.JS.UpdateStream(ctx, config); err != nil {
		return 0, halfRestored(err)
	}
	return runs, nil
}

func halfRestored(cause error) error { return fmt.Errorf("%w (%w)", ErrHalfRestored, cause) }

// publishBackup numbers the messages, so that one which is sent again is stored once.
func (b Backups) publishBackup(ctx context.Context, file io.ReadSeeker) error {
	n := 0
	return readBackup(file, checkFormat, func(saved *pb.Saved) error {
		n++
		_, _, err := b.bus.publish(ctx, saved.GetSubject(), saved.GetData(), jetstream.WithMsgID(fmt.Sprint("restore.", n)))
		return err
	})
}

// CountRuns reads a backup of any format, and fails unless it is whole.
func CountRuns(file io.ReadSeeker) (int, error) {
	return countRuns(file, func(uint32) error { return nil })
}

func countRuns(file io.ReadSeeker, accept func(format uint32) error) (int, error) {
	states := map[string]bool{}
	err := readBackup(file, accept, func(saved *pb.Saved) error {
		if strings.HasPrefix(saved.GetSubject(), "greenlight.run.") && strings.HasSuffix(saved.GetSubject(), ".state") {
			states[saved.GetSubject()] = true
		}
		return nil
	})
	return len(states), err
}

func readBackup(file io.ReadSeeker, accept func(format uint32) error, each func(*pb.Saved) error) error {
	damaged := func(err error) error { return fmt.Errorf("that is no whole Greenlight backup: %w", err) }
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	unpacked, err := gzip.NewReader(file)
	if err != nil {
		return damaged(err)
	}
	in, saved := bufio.NewReader(unpacked), new(pb.Saved)
	err = protodelim.UnmarshalFrom(in, saved)
	format, _ := strconv.ParseUint(strings.TrimPrefix(string(saved.GetData()), formatPrefix), 10, 32)
	if err != nil || saved.GetSubject() != backupHeading {
		return damaged(errors.New("it has no heading"))
	}
	if err := accept(uint32(format)); err != nil {
		return err
	}
	for {
		if err := protodelim.UnmarshalFrom(in, saved); err != nil {
			return damaged(err)
		}
		if saved.GetSubject() == "" { // the empty message ends the backup
			break
		}
		if !strings.HasPrefix(saved.GetSubject(), "greenlight.") {
			return damaged(errors.New("it has a subject that is not Greenlight's"))
		}
		if err := each(saved); err != nil {
			return err
		}
	}
	if _, err := io.Copy(io.Discard, in); err != nil { // the checksum is at the end
		return damaged(err)
	}
	return nil
}
