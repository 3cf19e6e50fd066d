package main

import (
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/journal"
)

// stream finds how much one synced stream takes from many jobs at once: new entries, and reads of the newest.
func stream() {
	const jobs, each = 64, 200
	url, stop := startNATS(newDir(), true)
	defer stop()
	serve("gateway", "--nats", url).stop() // it makes the streams
	conn := must(nats.Connect(url))
	defer conn.Close()
	b, journals := must(bus.Open(background, conn)), make([]*journal.Journal, jobs)
	for i := range journals {
		job := &pb.Job{RunId: runID(i), Id: "1-execute", Kind: pb.JobKind_JOB_KIND_EXECUTE}
		journals[i] = must(journal.Read(background, b, job))
	}
	rate := func(do func(*journal.Journal) error) float64 {
		began := time.Now()
		together(jobs, func(i int) {
			for range each {
				check(do(journals[i]))
			}
		})
		return jobs * each / time.Since(began).Seconds()
	}
	row("Synced entries of 2 KB a second, from 64 jobs", "", "%.0f", rate(func(j *journal.Journal) error {
		return j.Append(background, &pb.Entry{Body: &pb.Entry_ToolResult{ToolResult: &pb.ToolResult{Text: strings.Repeat("x", 2048)}}})
	}))
	row("… reads a second", "", "%.0f", rate(func(j *journal.Journal) error { return j.Check(background) }))
}
