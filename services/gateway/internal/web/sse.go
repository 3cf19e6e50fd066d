package web

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"google.golang.org/grpc"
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
