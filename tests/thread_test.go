package tests

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

type object = map[string]any

func asJSON(value any) string {
	encoded, _ := json.Marshal(value)
	return string(encoded)
}

// testAgent marks the requests that a test makes itself.
const testAgent = "a-test"

// traffic stands between Greenlight and a forge.
type traffic struct {
	// passed receives after each of Greenlight's requests.
	passed chan struct{}
	// down makes the forge answer Greenlight with 502.
	down atomic.Bool
	// crash, if set, is called once the forge has taken a comment of Greenlight's, before Greenlight can learn of that.
	crash   atomic.Pointer[func()]
	crashes chan chan struct{}
}

func newTraffic() *traffic {
	return &traffic{passed: make(chan struct{}, 1), crashes: make(chan chan struct{})}
}

func (tr *traffic) through(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.UserAgent() == testAgent {
			next.ServeHTTP(w, r)
			return
		}
		defer func() {
			select {
			case tr.passed <- struct{}{}:
			default:
			}
		}()
		switch {
		case tr.down.Load():
			http.Error(w, "down", http.StatusBadGateway)
		case tr.crash.Load() != nil && r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/comments"):
			held := httptest.NewRecorder()
			next.ServeHTTP(held, r)
			crashed := make(chan struct{})
			select {
			case tr.crashes <- crashed:
				<-crashed
			case <-r.Context().Done():
			}
			maps.Copy(w.Header(), held.Header())
			w.WriteHeader(held.Code)
			_, _ = w.Write(held.Body.Bytes())
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// until looks again after each of Greenlight's requests. It reports false if that has gone on too long.
func (tr *traffic) until(holds func() bool) bool {
	limit := time.After(3 * time.Minute)
	for !holds() {
		select {
		case <-tr.passed:
		case crashed := <-tr.crashes:
			if crash := tr.crash.Load(); crash != nil {
				(*crash)()
			}
			close(crashed)
		case <-limit:
			return false
		}
	}
	return true
}

type comment struct {
	ID   int64
	Body string
}

// key is what Greenlight knows its own comment by. It is empty for anyone else's.
func (c comment) key() string {
	match := regexp.MustCompile(`<!-- greenlight (\S+) -->$`).FindStringSubmatch(c.Body)
	if match == nil {
		return ""
	}
	return match[1]
}

// A thread is read as a person reads it, from the top.
type thread struct {
	*testing.T
	traffic *traffic
	list    func() []comment
	read    int64
}

// next awaits Greenlight's next short comment, which must match, and returns the groups.
func (th *thread) next(pattern string) []string {
	th.Helper()
	var found comment
	arrived := th.traffic.until(func() bool {
		for _, found = range th.list() {
			if found.ID > th.read && found.key() != "" && found.key() != "status" {
				return true
			}
		}
		return false
	})
	require.True(th, arrived, "no comment came that could match %q:\n%v", pattern, th.list())
	th.read = found.ID
	require.Regexp(th, "(?s)"+pattern, found.Body, th.status().Body)
	return regexp.MustCompile("(?s)" + pattern).FindStringSubmatch(found.Body)
}

// gate awaits news of one, and returns the comment that approves it.
func (th *thread) gate(kind string) string {
	th.Helper()
	return th.next(`/greenlight approve ` + kind + `-\w+`)[0]
}

func (th *thread) status() comment {
	for _, c := range th.list() {
		if c.key() == "status" {
			return c
		}
	}
	return comment{}
}

// isDone requires that no comment of Greenlight's is unread, and none was made twice.
func (th *thread) isDone() {
	th.Helper()
	seen := map[string]bool{}
	for _, c := range th.list() {
		if c.key() != "" {
			require.False(th, seen[c.key()] || c.ID > th.read, c.Body)
			seen[c.key()] = true
		}
	}
}
