package forge

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/greenlight/greenlight/internal/bus"
)

const (
	// longestWait is how long one request waits for rate limits.
	longestWait = 3 * time.Minute
	// blindWait is for a limit that names no time. It doubles with each try.
	blindWait = time.Minute
)

// A LimitError means that a forge takes no request until a time.
type LimitError struct{ Until time.Time }

func (e *LimitError) Error() string {
	return "the forge's rate limit holds until " + e.Until.UTC().Format(time.TimeOnly+" MST")
}

// A rateLimit holds back every request that shares an allowance, as a forge may ban a caller who goes on.
type rateLimit struct {
	mu    sync.Mutex
	until time.Time
}

// rateLimit is the host's. Each installation of an app has its own.
func (p Project) rateLimit() *rateLimit {
	var account string
	if p.App != nil {
		account = p.owner()
	}
	limit, _ := p.limits.LoadOrStore(account, new(rateLimit))
	return limit.(*rateLimit)
}

// LimitedUntil is in the past unless the forge's rate limit holds.
func (p Project) LimitedUntil() time.Time { return p.rateLimit().end() }

func (l *rateLimit) end() time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.until
}

// wait fails at once if the limit outlasts the deadline.
func (l *rateLimit) wait(ctx context.Context, deadline time.Time) error {
	until := l.end()
	switch {
	case !until.After(time.Now()):
		return nil
	case until.After(deadline):
		return &LimitError{Until: until}
	}
	return bus.Sleep(ctx, time.Until(until))
}

// observe notes what an answer says of the limit, and reports whether its request was refused for that.
func (l *rateLimit) observe(got answer, try int) (refused bool) {
	now := clock(got.header)
	asked, wasAsked := retryAfter(got.header, now)
	reset, usedUp := untilReset(got.header, now)
	namesLimit := wasAsked || usedUp || bytes.Contains(bytes.ToLower(got.body), []byte("rate limit"))
	refused = got.code == http.StatusTooManyRequests || got.code == http.StatusForbidden && namesLimit

	var wait time.Duration
	switch {
	case refused && wasAsked:
		wait = max(asked, time.Second)
	case usedUp:
		wait = max(reset, time.Second)
	case refused:
		wait = blindWait << try
	default:
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	until := time.Now().Add(wait)
	if until.After(l.until) {
		l.until = until
	}
	return refused
}

func retryAfter(header http.Header, now time.Time) (wait time.Duration, given bool) {
	value := header.Get("Retry-After")
	if seconds, err := strconv.Atoi(value); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	at, err := http.ParseTime(value)
	return at.Sub(now), err == nil
}

// untilReset reads GitHub's headers, or GitLab's.
func untilReset(header http.Header, now time.Time) (wait time.Duration, usedUp bool) {
	remaining := cmp.Or(header.Get("X-RateLimit-Remaining"), header.Get("RateLimit-Remaining"))
	reset, err := strconv.ParseInt(cmp.Or(header.Get("X-RateLimit-Reset"), header.Get("RateLimit-Reset")), 10, 64)
	return time.Unix(reset, 0).Sub(now), remaining == "0" && err == nil
}
