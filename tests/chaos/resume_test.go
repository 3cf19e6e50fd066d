package chaos

import (
	"net/http"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/testbed"
)

// BenchmarkResume times, with the default lease, what follows something done in the middle of a model call:
// until that call is made again, or for a cancel until it is dropped.
func BenchmarkResume(b *testing.B) {
	n := 0
	for _, way := range []string{"SIGKILL", "SIGTERM", "cancel", "local"} {
		b.Run(way, func(b *testing.B) {
			var c *cluster
			if way == "local" { // one process with NATS in it, killed and started again at once
				c = newGround(b)
				c.startService("all", "host")
			} else {
				c = newCluster(b)
			}
			var worst time.Duration
			for b.Loop() {
				n++
				worst = max(worst, c.timeRecovery(c.newUser(n, once, false), way))
			}
			b.ReportMetric(worst.Seconds(), "worst-s")
			b.ReportMetric(float64(worst)/float64(queue.DefaultLease), "leases")
			b.ReportMetric(0, "ns/op")
		})
	}
}

func (c *cluster) timeRecovery(u *user, way string) time.Duration {
	arrived, dropped, ended := make(chan call, 2), make(chan struct{}), make(chan error)
	var held atomic.Bool
	c.model.think.Store(new(func(made call, r *http.Request) {
		if made.role != "executor" || made.turn != 1 {
			return
		}
		arrived <- made
		if !held.Swap(true) {
			<-r.Context().Done()
			close(dropped)
		}
	}))
	require.NoError(c, u.create())
	go func() {
		_, err := u.follow(nil)
		ended <- err
	}()
	defer func() { require.NoError(c, testbed.Receive(c, ended)) }()
	first, start := testbed.Receive(c, arrived), time.Now()
	if way == "cancel" {
		require.NoError(c, u.answer(0, nil, pb.Answer_ANSWER_UNSPECIFIED))
		testbed.Receive(c, dropped)
		return time.Since(start)
	}
	victim := c.services[slices.IndexFunc(c.services, func(s *service) bool { return s.name == first.caller })]
	switch way {
	case "local":
		victim.end(syscall.SIGKILL, 0)
	case "SIGKILL":
		victim.end(syscall.SIGKILL, time.Second)
	default:
		victim.end(syscall.SIGTERM, time.Second)
	}
	return testbed.Receive(c, arrived).time.Sub(start)
}
