package web

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"strconv"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/report/page"
	"github.com/greenlight/greenlight/internal/runs"
)

// streamInbox says when to load the lists again: at once, whenever what waits has changed, and at each heartbeat for the rest.
func (s *site) streamInbox(w http.ResponseWriter, r *request) error {
	watch, err := s.api.WatchInbox(r.Context(), &pb.WatchInboxRequest{})
	if err != nil {
		return err
	}
	stream := newEventStream(w)
	changed := func() { stream.send("changed", nil) }
	_ = relay(r.Context(), watch, func(*pb.WatchInboxResponse) { changed() }, changed) // the browser connects again, whatever ended it
	return nil
}

// streamRun sends a run's present state and what follows. For a working run it first sends the lines that the browser lacks.
func (s *site) streamRun(w http.ResponseWriter, r *request) error {
	p, err := s.loadRun(r)
	if err != nil {
		return err
	}
	request := &pb.WatchRunRequest{RunId: p.Run.GetId(), After: p.Cursor - 1, Output: true}
	if runs.Working(p.Run) {
		request.After = 0 // only the sum of all its calls says what it has spent
	}
	watch, err := s.api.WatchRun(r.Context(), request)
	if err != nil {
		return err
	}
	lastID := cmp.Or(r.Header.Get("Last-Event-ID"), r.URL.Query().Get("after"))
	seen, _ := strconv.ParseUint(lastID, 10, 64) // with none, the browser gets every line
	f := &feed{stream: newEventStream(w), seen: seen, present: p.Cursor, gate: r.URL.Query().Get("gate")}
	f.renderBudget = func(meters []meter) string {
		html, _ := page.Render(s.templates.Lookup("budget"), meters) // the page has rendered the same already
		return html
	}
	err = relay(r.Context(), watch, f.pass, f.beat)
	if errors.Is(err, io.EOF) {
		f.stream.send("end", nil)
	}
	return nil
}
