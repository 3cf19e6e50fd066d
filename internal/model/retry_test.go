package model_test

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/greenlight/greenlight/internal/model"
)

// runOnFakeClock is t.Run under synctest, where a wait of hours takes no time.
func runOnFakeClock(t *testing.T, name string, test func(t *testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

func silence(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

// delayed needs the fake clock.
func delayed(delay time.Duration, answer http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(delay)
		answer(w, r)
	}
}

func TestACallThatMayHaveBeenBilledIsReported(t *testing.T) {
	for name, c := range map[string]struct {
		first http.HandlerFunc
		lost  int
	}{
		"a proxy's timeout":     {answer(504, ""), 1},
		"a dropped connection":  {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, 1},
		"an outage":             {answer(503, ""), 0},
		"an outage after 19 s":  {delayed(19*time.Second, answer(503, "")), 0},
		"an outage after 20 s":  {delayed(20*time.Second, answer(503, "")), 1},
		"a prompt bad gateway":  {answer(502, ""), 0},
		"a bad gateway, in 1 s": {delayed(time.Second, answer(502, "")), 1},
	} {
		runOnFakeClock(t, name, func(t *testing.T) {
			s := serveInMemory(t, c.first, fine).patient()
			s.reply()
			require.Len(t, s.lost, c.lost)
			for _, usage := range s.lost {
				require.EqualValues(t, 1, usage.GetModelCalls())
				require.EqualValues(t, 1, usage.GetLostCalls())
				require.Positive(t, usage.GetInputTokens())
				require.True(t, usage.GetEstimated())
			}
		})
	}
}

func TestCallsThatAreLostAtOnceAreAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := serveInMemory(t, answer(504, "")).patient()
		require.ErrorContains(t, s.failure(), "504")
		require.Len(t, s.lost, 3)
		require.Len(t, s.sent(), 3)
	})
}

func TestWhatMayPassIsTriedAgainAfterItsWait(t *testing.T) {
	for name, c := range map[string]struct {
		first           http.HandlerFunc
		soonest, latest time.Duration
	}{
		"a rate limit": {answer(429, "", "Retry-After-Ms", "20000"), 20 * time.Second, 25 * time.Second},
		"an outage":    {answer(503, "", "Retry-After", "0.4"), 400 * time.Millisecond, 500 * time.Millisecond},
		"a cut":        {answer(200, `{"choi`, "Content-Length", "500"), time.Millisecond, time.Second},
		"silence":      {silence, time.Minute, time.Minute + time.Second},
	} {
		runOnFakeClock(t, name, func(t *testing.T) {
			s := serveInMemory(t, c.first, fine).patient()
			start := time.Now()
			require.Equal(t, "Fine.", s.reply().GetText())
			require.WithinRange(t, time.Now(), start.Add(c.soonest), start.Add(c.latest))
			require.Equal(t, s.sent()[0], s.last())
		})
	}
}

func TestAnOutageIsTriedNoLongerThanThePatience(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := serveInMemory(t, answer(503, "")).patient()
		start := time.Now()
		require.Equal(t, model.Transient, s.failure().Kind)
		require.LessOrEqual(t, time.Since(start), s.endpoint.Patience)
		require.Greater(t, len(s.sent()), 5)
	})
}

func TestOneRateLimitHoldsEveryCallUntilItEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := serveInMemory(t, answer(429, "", "Retry-After", "10800"), fine).patient()
		for _, left := range []time.Duration{3 * time.Hour, 2 * time.Hour, time.Hour} {
			failure := s.failure()
			require.Equal(t, model.Transient, failure.Kind)
			require.GreaterOrEqual(t, failure.Wait, left)
			require.Len(t, s.sent(), 1)
			time.Sleep(time.Hour)
		}
		require.Equal(t, "Fine.", s.reply().GetText())
	})
}

func TestAModelThatNeverRepliesIsNotPaidForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := serveInMemory(t, silence).with(func(e *model.Endpoint) { e.Patience = time.Hour })
		failure := s.failure()
		require.Equal(t, model.Refused, failure.Kind)
		require.ErrorContains(t, failure, "raise --model-timeout")
		require.Len(t, s.sent(), 3)
	})
}

func TestSilenceInAStreamEndsIt(t *testing.T) {
	stall := func(w http.ResponseWriter, r *http.Request) {
		stalled := reading("")
		stalled.Midway = func() bool {
			<-r.Context().Done()
			return false
		}
		scripted(stalled)(w, r)
	}
	for _, api := range apis {
		runOnFakeClock(t, api, func(t *testing.T) {
			s := serveInMemory(t, stall).on(api)
			failure := s.failure()
			require.Equal(t, model.Refused, failure.Kind)
			require.ErrorContains(t, failure, "sent nothing for 1m0s; raise --model-timeout")
			require.Len(t, s.lost, 3)
		})
	}
}
