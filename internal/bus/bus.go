// Package bus is Greenlight's layout in NATS JetStream: the streams, their
// subjects, and ordered logs with compare-and-append.
package bus

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Keys of a stream's metadata.
const (
	formatKey       = "greenlight.format"
	installationKey = "greenlight.installation"
	restoringKey    = "greenlight.restoring"
)

// MaxSessionAge is how long a browser's session is stored, and so the longest that one can last.
const MaxSessionAge = 30 * 24 * time.Hour

// maxSessions bounds what a flood of sign-ins can store. Past it, the oldest sessions end.
const maxSessions = 100_000

// A Bus is a connection on which the streams exist.
type Bus struct {
	JS jetstream.JetStream
	// Runs holds states and journals together, so that one sequence number orders all that a watcher sees.
	Runs, Jobs, blobs jetstream.Stream
	// These are nil for a worker.
	Tokens, Index, Sessions, Forges jetstream.Stream
}

// Open finds the streams, for a worker. Until a gateway has made them, it fails with jetstream.ErrStreamNotFound.
func Open(ctx context.Context, conn *nats.Conn) (*Bus, error) { return open(ctx, conn, 0) }

// Create is Open for a gateway. It makes the streams that are missing, with the given
// number of replicas. Existing ones stay as they are, so an operator's tuning survives.
func Create(ctx context.Context, conn *nats.Conn, replicas int) (*Bus, error) {
	return open(ctx, conn, max(replicas, 1))
}

func open(ctx context.Context, conn *nats.Conn, replicas int) (*Bus, error) {
	js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(requestTimeout))
	if err != nil {
		return nil, err
	}
	b := &Bus{JS: timedJetStream{js}}
	// After one failure find does nothing, and err keeps that failure.
	find := func(config jetstream.StreamConfig) (stream jetstream.Stream) {
		if err != nil {
			return nil
		}
		config.Replicas = replicas
		stream, err = b.find(ctx, config)
		return stream
	}
	b.Runs = find(jetstream.StreamConfig{
		Name:      "GREENLIGHT_RUNS",
		Subjects:  []string{Everything},
		RePublish: &jetstream.RePublish{Source: Everything, Destination: Stored(Everything), HeadersOnly: true},
	})
	b.Jobs = find(jetstream.StreamConfig{
		Name:      "GREENLIGHT_JOBS",
		Subjects:  []string{QueueSubject("*", "*"), BacklogSubject("*", "*"), SweepSubject("*")},
		Retention: jetstream.WorkQueuePolicy,
	})
	b.blobs = find(jetstream.StreamConfig{Name: "GREENLIGHT_BLOBS", Subjects: []string{BlobSubjects("*")}})
	if replicas > 0 {
		b.Tokens = find(jetstream.StreamConfig{Name: "GREENLIGHT_TOKENS", Subjects: []string{TokenSubject("*")}})
		b.Index = find(jetstream.StreamConfig{Name: "GREENLIGHT_INDEX", Subjects: []string{IndexSubject("*", "*")}, MaxMsgsPerSubject: 1})
		b.Forges = find(jetstream.StreamConfig{Name: "GREENLIGHT_FORGES", Subjects: []string{ForgeSubject("*")}, MaxMsgsPerSubject: 1})
		b.Sessions = find(jetstream.StreamConfig{
			Name:              "GREENLIGHT_SESSIONS",
			Subjects:          []string{SessionSubject("*")},
			MaxMsgsPerSubject: 1,
			MaxMsgs:           maxSessions,
			MaxAge:            MaxSessionAge,
		})
	}
	return b, err
}

func (b *Bus) find(ctx context.Context, config jetstream.StreamConfig) (jetstream.Stream, error) {
	stream, err := b.JS.Stream(ctx, config.Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) && config.Replicas > 0 {
		config.Metadata = map[string]string{formatKey: strconv.Itoa(Format), installationKey: strings.ToLower(rand.Text()[:16])}
		_, err = b.JS.CreateStream(ctx, config)
		if err == nil || errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) { // another gateway may be quicker
			stream, err = b.JS.Stream(ctx, config.Name)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("open the stream %s: %w", config.Name, err)
	}
	if stream.CachedInfo().Config.Metadata[restoringKey] != "" {
		return nil, ErrHalfRestored
	}
	format, _ := strconv.ParseUint(stream.CachedInfo().Config.Metadata[formatKey], 10, 32)
	if format < Format && config.Replicas > 0 {
		return b.raiseFormat(ctx, stream)
	}
	return stream, checkFormat(uint32(format))
}

// raiseFormat marks a stream that an earlier release made, before anything newer is written to it.
// That release then refuses the store as a whole, and does not work on the half that it can read.
func (b *Bus) raiseFormat(ctx context.Context, stream jetstream.Stream) (jetstream.Stream, error) {
	config := stream.CachedInfo().Config
	metadata := map[string]string{}
	maps.Copy(metadata, config.Metadata)
	metadata[formatKey] = strconv.Itoa(Format)
	config.Metadata = metadata
	if _, err := b.JS.UpdateStream(ctx, config); err != nil {
		return nil, fmt.Errorf("raise the format of the stream %s: %w", config.Name, err)
	}
	return b.JS.Stream(ctx, config.Name)
}

// Installation is the same for all processes on one store, and for no other store.
func (b *Bus) Installation() string { return b.Runs.CachedInfo().Config.Metadata[installationKey] }

// Subjects lists, sorted, those of a stream that hold a message and match filter.
func (b *Bus) Subjects(ctx context.Context, stream jetstream.Stream, filter string) ([]string, error) {
	counts, err := b.counts(ctx, stream, filter)
	return slices.Sorted(maps.Keys(counts)), err
}

// Count is how many of a stream's messages match filter.
func (b *Bus) Count(ctx context.Context, stream jetstream.Stream, filter string) (total uint64, err error) {
	counts, err := b.counts(ctx, stream, filter)
	for _, n := range counts {
		total += n
	}
	return total, err
}

func (b *Bus) counts(ctx context.Context, stream jetstream.Stream, filter string) (map[string]uint64, error) {
	own, err := b.handle(ctx, stream)
	if err != nil {
		return nil, err
	}
	info, err := own.Info(ctx, jetstream.WithSubjectFilter(filter))
	if err != nil {
		return nil, err
	}
	return info.State.Subjects, nil
}

// Check says why the store cannot be used now, if it cannot.
func (b *Bus) Check(ctx context.Context) error {
	if !b.JS.Conn().IsConnected() {
		return errors.New("cannot reach the NATS server given by --nats")
	}
	// Only a leader answers a read.
	if _, err := b.Last(ctx, StateSubject("none")); !errors.Is(err, ErrNotFound) {
		return errors.New("NATS does not serve the streams; a cluster needs most of its servers")
	}
	return nil
}

// End is the sequence of the newest message that a stream has had.
func (b *Bus) End(ctx context.Context, stream jetstream.Stream) (uint64, error) {
	own, err := b.handle(ctx, stream)
	if err != nil {
		return 0, err
	}
	return own.CachedInfo().State.LastSeq, nil
}

// handle gives a fresh one, as Info writes to the one that it is called on.
func (b *Bus) handle(ctx context.Context, stream jetstream.Stream) (jetstream.Stream, error) {
	return b.JS.Stream(ctx, stream.CachedInfo().Config.Name)
}

// Oldest returns the first message of each subject of the jobs' stream that matches filter.
func (b *Bus) Oldest(ctx context.Context, filter string) (all []Message, err error) {
	subjects, err := b.Subjects(ctx, b.Jobs, filter)
	for _, subject := range subjects {
		first, err := next(ctx, b.Jobs, subject, 0)
		if errors.Is(err, ErrNotFound) {
			continue
		}
		if err != nil {
			return nil, err
		}
		all = append(all, first)
	}
	return all, err
}

// Drop removes a message that Oldest gave, unless another process has.
func (b *Bus) Drop(ctx context.Context, m Message) error {
	err := b.Jobs.DeleteMsg(ctx, m.Sequence)
	if err != nil {
		if _, gone := b.Jobs.GetMsg(ctx, m.Sequence); errors.Is(gone, ErrNotFound) {
			return nil
		}
	}
	return err
}

// Sleep waits for d, or until ctx ends, and returns ctx's error.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// Full reports whether an error, of this process, git, Docker or NATS, comes from a full disk.
func Full(err error) bool { return err != nil && full.MatchString(err.Error()) }

// Git gives no cause when it has made a lock file and cannot fill it.
var full = regexp.MustCompile(`(?i)no space left on device|disk quota exceeded|out of diskspace|insufficient (storage )?resources` +
	`|failed to write new configuration file|unable to write new.index file|couldn't write '[^']*\.lock'`)
