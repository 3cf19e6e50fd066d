package store

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"

	storev1 "github.com/greenlight/greenlight/gen/greenlight/store/v1"
	"github.com/greenlight/greenlight/internal/bus"
)

// ErrDeposed means that another gateway may have taken a repository over.
var ErrDeposed = errors.New("this gateway no longer follows the repository")

// Forges keeps what is remembered of each repository that is followed, and lets one gateway at a time follow it.
type Forges struct {
	bus   *bus.Bus
	lease time.Duration
}

// forgeID is a repository's key in the store.
func forgeID(repository string) string {
	return fmt.Sprintf("%.12x", sha256.Sum256([]byte(strings.ToLower(repository))))
}

// A Following is one gateway's turn at a repository. It is for one goroutine.
type Following struct {
	// State is its holder's to change, and then to Save.
	State *storev1.FollowedRepository
	// Woken receives when someone has asked for a look at the forge.
	Woken <-chan struct{}

	forges       *Forges
	id           string
	saved        *storev1.FollowedRepository
	version      uint64
	deposed      bool
	subscription *Subscription
}

// Follow waits until no living gateway follows a repository, and takes it over until Close.
// A follower shows that it lives by answering, so an idle one writes nothing.
func (f *Forges) Follow(ctx context.Context, repository string) (*Following, error) {
	id := forgeID(repository)
	for {
		state, version, err := f.load(ctx, id)
		if err != nil {
			return nil, err
		}
		if state.GetFollower() == "" || !f.answers(ctx, state.GetFollower()) {
			following := &Following{State: state, forges: f, id: id, saved: proto.CloneOf(state), version: version}
			err := following.take(ctx)
			if !errors.Is(err, ErrDeposed) {
				return following, err
			}
		}
		if err := bus.Sleep(ctx, f.lease/3); err != nil {
			return nil, err
		}
	}
}

func (f *Forges) load(ctx context.Context, id string) (state *storev1.FollowedRepository, version uint64, err error) {
	state = new(storev1.FollowedRepository)
	message, err := f.bus.Forges.GetLastMsgForSubject(ctx, bus.ForgeSubject(id))
	if errors.Is(err, ErrNotFound) {
		return state, 0, nil
	}
	if err != nil {
		return nil, 0, err
	}
	return state, message.Sequence, proto.Unmarshal(message.Data, state)
}

func (f *Forges) answers(ctx context.Context, follower string) bool {
	ctx, stop := context.WithTimeout(ctx, f.lease)
	defer stop()
	_, err := f.bus.JS.Conn().RequestWithContext(ctx, bus.FollowerSubject(follower), nil)
	return err == nil
}

// Wake asks whichever gateway follows a repository to look at its forge now. The request can be lost.
func (f *Forges) Wake(repository string) error {
	return f.bus.JS.Conn().Publish(bus.WakeSubject(forgeID(repository)), nil)
}

// take listens first, so that nobody reads a name that does not answer yet.
func (f *Following) take(ctx context.Context) error {
	f.State.Follower = rand.Text()
	f.subscription = newSubscription()
	f.Woken = f.subscription.Stored
	handlers := map[string]nats.MsgHandler{
		bus.FollowerSubject(f.State.GetFollower()): func(asked *nats.Msg) { _ = asked.Respond(nil) },
		bus.WakeSubject(f.id):                      f.subscription.onStored,
	}
	err := f.subscription.listen(f.forges.bus, handlers)
	if err == nil {
		err = f.Save(ctx)
	}
	if err != nil {
		f.Close()
	}
	return err
}

// Save stores the state if it has changed. Either way it fails with ErrDeposed unless this is still the follower, and from then on.
func (f *Following) Save(ctx context.Context) error {
	if f.deposed {
		return ErrDeposed
	}
	if err := f.save(ctx); err != nil {
		f.deposed = true // a write whose answer is lost may have landed
		return fmt.Errorf("%w: %w", ErrDeposed, err)
	}
	return nil
}

func (f *Following) save(ctx context.Context) error {
	if proto.Equal(f.State, f.saved) {
		_, version, err := f.forges.load(ctx, f.id)
		if err == nil && version != f.version {
			return ErrConflict
		}
		return err
	}
	data, err := proto.Marshal(f.State)
	if err != nil {
		return err
	}
	stored, err := f.forges.bus.JS.Publish(ctx, bus.ForgeSubject(f.id), data, jetstream.WithExpectLastSequencePerSubject(f.version))
	if err != nil {
		return err
	}
	f.saved, f.version = proto.CloneOf(f.State), stored.Sequence
	return nil
}

// Close lets another gateway take over.
func (f *Following) Close() { f.subscription.Close() }
