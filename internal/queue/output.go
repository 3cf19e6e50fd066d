package queue

import (
	"unicode/utf8"

	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
)

// Output returns a function that sends a piece of text to those who watch the run now. Nothing is stored,
// and nobody is waited for. offset is as in pb.Output.
func (w *Work) Output(source pb.OutputSource) func(offset uint64, data []byte) {
	if w.Journal == nil { // the job is another worker's, and so is its subject
		return nil
	}
	subject := bus.OutputSubject(w.Job())
	return func(offset uint64, data []byte) {
		output := &pb.Output{Source: source, Text: asText(data), Offset: offset}
		event := &pb.WatchRunResponse{Attempt: w.Job().GetAttempt(), Event: &pb.WatchRunResponse_Output{Output: output}}
		message, err := proto.Marshal(event)
		if err == nil {
			_ = w.Bus.JS.Conn().Publish(subject, message) // a lost piece costs only its showing
		}
	}
}

// SoleOutput is Output for one of several commands that may run at once. While one has it, the others get nil.
func (w *Work) SoleOutput() (send func(offset uint64, data []byte), done func()) {
	if !w.printing.TryLock() {
		return nil, func() {}
	}
	return w.Output(pb.OutputSource_OUTPUT_SOURCE_COMMAND), w.printing.Unlock
}

// asText puts a question mark for each byte that is not UTF-8, so that offsets stay true.
func asText(data []byte) string {
	text := make([]byte, 0, len(data))
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		if r == utf8.RuneError && size == 1 {
			text = append(text, '?')
		} else {
			text = append(text, data[:size]...)
		}
		data = data[size:]
	}
	return string(text)
}
