// Package bus is Greenlight's layout in NATS JetStream: the streams, their
// subjects, and ordered logs with compare-and-append.
package bus

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Run state and journals share one stream, so that one sequence number orders
// all that a watcher sees.
const (
	runsStream  = "GREENLIGHT_RUNS"
	jobsStream  = "GREENLIGHT_JOBS"
	blobsStream = "GREENLIGHT_BLOBS"
)

// Subjects that span runs.
const (
	Everything = "greenlight.run.>"
	States     = "greenlight.run.*.state"
	Results    = "greenlight.run.*.job.*.result"
	Cancels    = "greenlight.run.*.job.*.cancel"
)

// RunSubjects matches a run's state and all its journals.
func RunSubjects(run string) string { return "greenlight.run." + run + ".>" }

// StateSubject holds a run's records.
func StateSubject(run string) string { return "greenlight.run." + run + ".state" }

// JournalSubject holds one kind of a job's entries. The kind "*" matches all.
func JournalSubject(run, job, kind string) string {
	return "greenlight.run." + run + ".job." + job + "." + kind
}

// QueueSubject holds the jobs of one queue.
func QueueSubject(queue string) string { return "greenlight.queue." + queue }

// A Bus is a connection on which the streams exist.
type Bus struct {
	JS                jetstream.JetStream
	Runs, Jobs, blobs jetstream.Stream
}

// Open creates the streams that are missing, with the given number of replicas.
// Existing streams stay as they are, so an operator's tuning survives.
func Open(ctx context.Context, conn *nats.Conn, replicas int) (*Bus, error) {
	js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(10*time.Second))
	if err != nil {
		return nil, err
	}
	b := &Bus{JS: js}
	for stream, config := range map[*jetstream.Stream]jetstream.StreamConfig{
		&b.Runs:  {Name: runsStream, Subjects: []string{Everything}},
		&b.Jobs:  {Name: jobsStream, Subjects: []string{QueueSubject("*")}, Retention: jetstream.WorkQueuePolicy},
		&b.blobs: {Name: blobsStream, Subjects: []string{"greenlight.blob.>"}},
	} {
		config.Replicas = replicas
		*stream, err = js.Stream(ctx, config.Name)
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			*stream, err = js.CreateStream(ctx, config)
		}
		if err != nil {
			return nil, fmt.Errorf("open stream %s (is JetStream enabled?): %w", config.Name, err)
		}
	}
	return b, nil
}

// Sleep waits for d, or until ctx ends, and returns ctx's error.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}
