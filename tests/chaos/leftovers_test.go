package chaos

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	workerv1 "github.com/greenlight/greenlight/gen/greenlight/worker/v1"
	"github.com/greenlight/greenlight/internal/bus"
)

// leftovers lists what should be gone once every run has ended. With all, that includes what waits for a sweep.
func (c *cluster) leftovers(all bool) (found []string) {
	ctx := c.Context()
	subjects := func(stream jetstream.Stream, filter string) {
		left, err := c.bus.Subjects(ctx, stream, filter)
		found = append(found, left...)
		if err != nil {
			found = append(found, err.Error())
		}
	}
	for _, name := range bus.Queues {
		subjects(c.bus.Jobs, bus.QueueSubject(name, "*"))
	}
	subjects(c.bus.Jobs, bus.QueueSubject("timer", "expiry")) // a timer for a removal rightly outlasts its run's end
	subjects(c.bus.Jobs, bus.BacklogSubject("*", "*"))
	for _, stream := range []jetstream.Stream{c.bus.Runs, c.bus.Jobs} {
		consumers := stream.ListConsumers(ctx)
		for consumer := range consumers.Info() {
			lasting := append([]string{"outbox", "results", "batches", "timer-expiry", "timer-removal"}, bus.Queues...)
			if !slices.Contains(lasting, consumer.Name) {
				found = append(found, "the consumer "+consumer.Name)
			}
		}
		if consumers.Err() != nil {
			found = append(found, consumers.Err().Error())
		}
	}
	if !all {
		return append(found, c.containers()...)
	}
	blobs, err := c.bus.JS.Stream(ctx, "GREENLIGHT_BLOBS")
	if err != nil {
		return append(found, err.Error())
	}
	subjects(blobs, ">")
	subjects(c.bus.Runs, ">")
	subjects(c.bus.Index, ">")
	return append(found, c.containers("--all")...)
}

func (c *cluster) checkLeftovers(all bool) {
	if all {
		c.await("the holds' timers to be brought forward", func() bool { return c.hastenRemovals() == nil })
	}
	var found []string
	gone := c.await("the leftovers to go", func() bool {
		found = c.leftovers(all)
		return len(found) == 0
	})
	if !gone {
		c.Errorf("left over: %q", found)
	}
}

// A hold is a run's claim on the scope of a source.
type hold struct{ run, scope string }

// noteHold records the source that a run was seen to have, which the run's own removal must free.
func (c *cluster) noteHold(run *pb.Run) {
	c.seenHolds.Store(hold{run.GetId(), run.GetSource().GetArchive().GetScope()}, true)
}

// hastenRemovals makes the removals that are set for later due now. What a call had stored when a fault cut it off
// is rightly held for an hour, and nothing but such a timer frees it. It skips the holds that a run was seen to have,
// as their timers would hide a leak.
func (c *cluster) hastenRemovals() error {
	later := jetstream.WithGetMsgSubject(bus.SweepSubject("*"))
	for from := uint64(1); ; {
		message, err := c.bus.Jobs.GetMsg(c.Context(), from, later)
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return nil
		}
		if err != nil {
			return err
		}
		from = message.Sequence + 1
		timer := new(workerv1.Timer)
		require.NoError(c, proto.Unmarshal(message.Data, timer))
		removal := timer.GetRemoval()
		_, seen := c.seenHolds.Load(hold{removal.GetHolder(), removal.GetSource()})
		if removal == nil || seen {
			continue
		}
		timer.Due = timestamppb.Now()
		data, err := proto.Marshal(timer)
		require.NoError(c, err)
		if _, err := c.bus.JS.Publish(c.Context(), bus.QueueSubject("timer", "removal"), data); err != nil {
			return err
		}
	}
}

// ofWork matches the stack of a goroutine that belongs to one job, one sandbox or one call.
var ofWork = regexp.MustCompile(`queue\.Pool\.do|queue\.watchFence|executor\.|executor/sandbox\.|` +
	`docker\.\(\*Engine\)\.(boot|watchDisk)|yamux|Gateway\)\.(WatchRun|CreateRun)`)

// checkGoroutines has each idle service print its stacks, which ends it.
func (c *cluster) checkGoroutines() {
	for _, s := range c.services {
		c.await(s.name+" to be ready", func() bool {
			said := s.said()
			return strings.LastIndex(said, "msg=ready") > strings.LastIndex(said, started)
		})
		before := s.said()
		assert.NotRegexp(c, `DATA RACE|(?m)^(panic|fatal error):`, before[max(0, strings.LastIndex(before, "SIGQUIT: quit")):], s.name)
		s.end(syscall.SIGQUIT, 0)
		assert.Contains(c, s.said()[len(before):], "cli.Main", "the stacks of %s", s.name)
		for stack := range strings.SplitSeq(s.said()[len(before):], "\n\n") {
			assert.NotRegexp(c, ofWork, stack, "a goroutine is left over in %s", s.name)
		}
	}
}
