package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"google.golang.org/grpc"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/report/page"
	"github.com/greenlight/greenlight/internal/runs"
)

// heartbeat keeps proxies from closing a quiet stream, and lets the script tell a quiet one from a dead one.
const heartbeat = 15 * time.Second

// An eventStream writes server-sent events. A failed write needs no handling, as it also ends the request's context.
type eventStream struct{ w http.ResponseWriter }

func newEventStream(w http.ResponseWriter) eventStream {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no") // for nginx
	stream := eventStream{w}
	stream.send("ping", nil)
	return stream
}

// send gives the data as JSON, which has no line break that could end the event.
func (e eventStream) send(name string, data any) {
	encoded, _ := json.Marshal(data) // only strings, numbers and structs of them are sent
	_, _ = fmt.Fprintf(e.w, "event: %s\ndata: %s\n\n", name, encoded)
	_ = http.NewResponseController(e.w).Flush()
}

// sendAt also gives the place from which the browser resumes.
func (e eventStream) sendAt(cursor uint64, name string, data any) {
	_, _ = fmt.Fprintf(e.w, "id: %d\n", cursor)
	e.send(name, data)
}

// relay calls pass with each response, and beat at each heartbeat, until the stream or the context ends.
func relay[T any](ctx context.Context, stream grpc.ServerStreamingClient[T], pass func(*T), beat func()) error {
	responses, ended := make(chan *T), make(chan error, 1)
	go func() {
		for {
			response, err := stream.Recv()
			if err != nil {
				ended <- err
				return
			}
			select {
			case responses <- response:
			case <-ctx.Done():
			}
		}
	}()
	beats := time.NewTicker(heartbeat)
	defer beats.Stop()
	for {
		select {
		case response := <-responses:
			pass(response)
		case <-beats.C:
			beat()
		case err := <-ended:
			return err
		}
	}
}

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
	seen, _ := strconv.ParseUint(cmp.Or(r.Header.Get("Last-Event-ID"), r.URL.Query().Get("after")), 10, 64)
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
