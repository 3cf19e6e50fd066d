// Package page writes a run's report: one HTML file that runs no script and loads nothing.
package page

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protojson"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
)

var (
	//go:embed page.tmpl
	layout string
	//go:embed page.css
	style string
)

// content is what the template is given.
type content struct {
	Run        *pb.Run
	Now        time.Time
	Diff       *diff
	Timeline   *timeline
	Transcript *transcript
	Style      template.CSS
	// StyleHash lets the page's policy allow that one style sheet and nothing else.
	StyleHash string
}

// Write makes the page from a run, its patch and its trajectory. It writes nothing unless it could read all three.
func Write(w io.Writer, run *pb.Run, patch, trajectory io.Reader, now time.Time) error {
	hash := sha256.Sum256([]byte(style))
	c := content{
		Run:        run,
		Now:        now,
		Diff:       new(diff),
		Timeline:   newTimeline(run),
		Transcript: new(transcript),
		Style:      template.CSS(style),
		StyleHash:  base64.StdEncoding.EncodeToString(hash[:]),
	}
	if err := c.Diff.read(patch); err != nil {
		return err
	}
	if err := c.readTrajectory(trajectory); err != nil {
		return err
	}
	c.Timeline.finish(now)

	var page strings.Builder
	parsed := template.Must(template.New("page").Funcs(words()).Parse(layout))
	if err := parsed.Execute(&page, c); err != nil {
		return err
	}
	// On the whole page, so that no field can be forgotten. It only ever adds backslashes, letters and digits.
	_, err := io.WriteString(w, prose.Visible(page.String()))
	return err
}

// readTrajectory gives each entry to the timeline and the transcript. It skips what only a newer server knows.
func (c content) readTrajectory(trajectory io.Reader) error {
	lines := json.NewDecoder(trajectory)
	lenient := protojson.UnmarshalOptions{DiscardUnknown: true}
	for {
		var line json.RawMessage
		err := lines.Decode(&line)
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return err
		}
		entry := new(pb.TrajectoryEntry)
		if err := lenient.Unmarshal(line, entry); err != nil {
			return fmt.Errorf("read the trajectory: %w", err)
		}
		if entry.GetEvent() != nil {
			c.Timeline.add(entry)
			c.Transcript.add(entry)
		}
	}
}
