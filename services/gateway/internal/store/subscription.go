package store

import (
	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
)

// outputBacklog is how many pieces of live output wait for one subscriber.
const outputBacklog = 64

// An Output is a piece of what a job's model or command is writing. It is not stored.
type Output struct {
	Attempt uint32
	Piece   *pb.Output
}

// A Subscription tells of what happens to one run. Anything on it can be lost, so a subscriber also reads the store now and then.
type Subscription struct {
	// Stored receives when the run has new events.
	Stored chan struct{}
	// Outputs stays silent unless live output was asked for.
	Outputs chan Output

	listeners []*nats.Subscription
}

func newSubscription() *Subscription { return &Subscription{Stored: make(chan struct{}, 1)} }

// Subscribe listens to a run until Close.
func (r *Runs) Subscribe(id string, withOutput bool) (*Subscription, error) {
	s := newSubscription()
	s.Outputs = make(chan Output, outputBacklog)
	handlers := map[string]nats.MsgHandler{bus.Stored(bus.RunSubjects(id)): s.onStored}
	if withOutput {
		handlers[bus.OutputSubjects(id)] = s.onOutput
	}
	return s, s.listen(r.bus, handlers)
}

// listen subscribes to all the subjects, or to none.
func (s *Subscription) listen(b *bus.Bus, handlers map[string]nats.MsgHandler) error {
	for subject, handler := range handlers {
		listener, err := b.JS.Conn().Subscribe(subject, handler)
		if err != nil {
			s.Close()
			return err
		}
		s.listeners = append(s.listeners, listener)
	}
	return nil
}

// SubscribeToStates listens until Close for a new state of any run.
func (r *Runs) SubscribeToStates() (*Subscription, error) {
	s := newSubscription()
	return s, s.listen(r.bus, map[string]nats.MsgHandler{bus.Stored(bus.States): s.onStored})
}

// Close stops listening.
func (s *Subscription) Close() {
	for _, listener := range s.listeners {
		_ = listener.Unsubscribe() // it fails only once the connection has closed
	}
}

func (s *Subscription) onStored(*nats.Msg) {
	select {
	case s.Stored <- struct{}{}:
	default:
	}
}

func (s *Subscription) onOutput(message *nats.Msg) {
	sent := new(pb.WatchRunResponse)
	err := proto.Unmarshal(message.Data, sent)
	if err != nil || sent.GetOutput() == nil {
		return
	}
	select {
	case s.Outputs <- Output{Attempt: sent.GetAttempt(), Piece: sent.GetOutput()}:
	default: // this subscriber is behind, and misses the piece
	}
}
