package main

import (
	"io"
	"log"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"time"
)

// A visitor is signed in to a server's review page.
type visitor struct {
	client *http.Client
	page   string
}

func (s server) visit() visitor {
	v := visitor{client: &http.Client{Jar: must(cookiejar.New(nil))}, page: s.page}
	response, err := v.client.PostForm(s.page+"/signin", url.Values{"token": {"bench"}}) //nolint:noctx // it ends with the benchmark
	check(err)
	check(response.Body.Close())
	return v
}

// load gives the median time until the whole of a page has arrived.
func (v visitor) load(path string) time.Duration {
	return median(11, func() time.Duration {
		started := time.Now()
		response, err := v.client.Do(must(http.NewRequestWithContext(background, http.MethodGet, v.page+path, nil)))
		check(err)
		defer response.Body.Close()
		must(io.Copy(io.Discard, response.Body))
		if response.StatusCode != http.StatusOK || response.Request.URL.RequestURI() != path {
			log.Panicf("%s gave %s at %s", path, response.Status, response.Request.URL)
		}
		return time.Since(started)
	})
}

func inbox() {
	dir := newDir()
	fill(dir, 10_000)
	nats, stopNATS := startNATS(dir, true)
	defer stopNATS()
	gateway := serve("gateway", "--nats", nats, "--http", "127.0.0.1:0")
	defer gateway.stop()
	v := gateway.visit()
	row("The inbox, with 10,000 runs", "100 ms", "%s", inY(v.load("/")))
	row("… searched for what none has", "100 ms", "%s", inY(v.load("/?q=nothing")))
}

func largeDiff() {
	s := serve("--http", "127.0.0.1:0")
	defer s.stop()
	j := newJob(2, func(int) (string, object) {
		return "run_command", object{"command": "mkdir -p new; seq 100000 | split -l 20 -d -a 4 --additional-suffix=.py - new/"}
	})
	run := s.approve(s.plan(s.upload(newRepo(100)), j))
	if files := len(run.GetDiff().GetFiles()); files < 5000 {
		log.Panicf("the diff has only %d files", files)
	}
	v, path := s.visit(), "/runs/"+run.GetId()
	row("The gate of a diff of 5,000 files", "1 s", "%s", inY(v.load(path)))
	row("… 25 more of its files", "", "%s", inY(v.load(path+"/files?part=150")))
}
