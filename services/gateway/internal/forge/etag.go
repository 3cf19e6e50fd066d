package forge

import (
	"maps"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

// cacheTime is how long an answer that nobody asks for again is kept.
const cacheTime = 15 * time.Minute

// An etagCache makes requests conditional. It never answers by itself, and GitHub does not count a request that finds no change.
type etagCache struct {
	mu      sync.Mutex
	answers map[string]cachedAnswer
}

type cachedAnswer struct {
	answer
	used time.Time
}

// through sends a request, and turns "not modified" into the answer that it stands for.
func (c *etagCache) through(request *http.Request, send func(*http.Request) (answer, error)) (answer, error) {
	if request.Method != http.MethodGet {
		return send(request)
	}
	key := request.URL.String()
	earlier, known := c.get(key)
	if known {
		request.Header.Set("If-None-Match", earlier.header.Get("ETag"))
	}
	got, err := send(request)
	if err != nil {
		return got, err
	}
	if known && got.code == http.StatusNotModified {
		header := earlier.header.Clone()
		maps.Copy(header, got.header)
		got = answer{code: earlier.code, header: header, body: earlier.body}
	}
	if isReusable(got) {
		c.put(key, got)
	}
	return got, nil
}

// isReusable leaves out a list's last page if that is full. Its body, and so its tag, stays the same when another page is added.
func isReusable(got answer) bool {
	if got.code != http.StatusOK || got.header.Get("ETag") == "" || !gjson.ValidBytes(got.body) {
		return false
	}
	hasNext := strings.Contains(got.header.Get("Link"), `rel="next"`)
	return hasNext || gjson.GetBytes(got.body, "#").Int() < pageSize
}

func (c *etagCache) get(key string) (answer, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	cached, known := c.answers[key]
	return cached.answer, known
}

func (c *etagCache) put(key string, got answer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.answers == nil {
		c.answers = map[string]cachedAnswer{}
	}
	maps.DeleteFunc(c.answers, func(_ string, cached cachedAnswer) bool { return time.Since(cached.used) > cacheTime })
	c.answers[key] = cachedAnswer{answer: got, used: time.Now()}
}
