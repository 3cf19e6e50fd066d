package page

import (
	"encoding/json"
	"fmt"
	"io"
	"time"

	"google.golang.org/protobuf/encoding/protojson"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// A History is what the templates "timeline" and "transcript" are given.
type History struct {
	Run        *pb.Run
	Timeline   *timeline
	Transcript *transcript
}

// ReadHistory takes in a run's trajectory. It skips what only a newer server knows.
func ReadHistory(run *pb.Run, trajectory io.Reader, now time.Time) (*History, error) {
	h := &History{Run: run, Timeline: newTimeline(run), Transcript: new(transcript)}
	lines := json.NewDecoder(trajectory)
	lenient := protojson.UnmarshalOptions{DiscardUnknown: true}
	for {
		var line json.RawMessage
		err := lines.Decode(&line)
		if err == io.EOF {
			h.Timeline.finish(now)
			return h, nil
		}
		if err != nil {
			return nil, err
		}
		entry := new(pb.TrajectoryEntry)
		if err := lenient.Unmarshal(line, entry); err != nil {
			return nil, fmt.Errorf("read the trajectory: %w", err)
		}
		if entry.GetEvent() != nil {
			h.Timeline.add(entry)
			h.Transcript.add(entry)
		}
	}
}
