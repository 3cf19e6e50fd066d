package bus

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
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
	client := &Client{JS: timedJetStream{js}}
	b := &Bus{Client: client}
	// After one failure find does nothing, and err keeps that failure.
	find := func(config jetstream.StreamConfig) (stream jetstream.Stream) {
		if err != nil {
			return nil
		}
		config.Replicas = replicas
		stream, err = findStream(ctx, client.JS, config)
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
	blobs := find(jetstream.StreamConfig{Name: "GREENLIGHT_BLOBS", Subjects: []string{BlobSubjects("*")}})
	b.Blobs = Blobs{client: client, stream: blobs}
	b.Holds = Holds{client: client, stream: blobs}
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

// findStream makes a missing stream, and raises the format of an old one, only if config has replicas.
func findStream(ctx context.Context, js jetstream.JetStream, config jetstream.StreamConfig) (jetstream.Stream, error) {
	stream, err := js.Stream(ctx, config.Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) && config.Replicas > 0 {
		config.Metadata = map[string]string{formatKey: strconv.Itoa(Format), installationKey: strings.ToLower(rand.Text()[:16])}
		_, err = js.CreateStream(ctx, config)
		if err == nil || errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) { // another gateway may be quicker
			stream, err = js.Stream(ctx, config.Name)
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
		return raiseFormat(ctx, js, stream)
	}
	return stream, checkFormat(uint32(format))
}

// raiseFormat marks a stream that an earlier release made, before anything newer is written to it.
// That release then refuses the store as a whole, and does not work on the half that it can read.
func raiseFormat(ctx context.Context, js jetstream.JetStream, stream jetstream.Stream) (jetstream.Stream, error) {
	config := stream.CachedInfo().Config
	metadata := map[string]string{}
	maps.Copy(metadata, config.Metadata)
	metadata[formatKey] = strconv.Itoa(Format)
	config.Metadata = metadata
	if _, err := js.UpdateStream(ctx, config); err != nil {
		return nil, fmt.Errorf("raise the format of the stream %s: %w", config.Name, err)
	}
	return js.Stream(ctx, config.Name)
}
