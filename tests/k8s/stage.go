package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/cgi"
	"os/exec"
	"sync"
	"sync/atomic"

	"github.com/greenlight/greenlight/internal/modeltest"
)

// makeRepository is a shell script. An engine builds the image from the repository, so it needs no registry.
// Pods use SANDBOX_IMAGE, with a setup and a service.
const makeRepository = `mkdir /tmp/repo; cd /tmp/repo; cp /busybox .; touch log
	printf 'FROM scratch\nCOPY busybox /bin/\nRUN ["/bin/busybox", "--install", "/bin"]\nRUN mkdir -m 1777 /tmp\n' > Dockerfile
	printf 'dockerfile: Dockerfile\nchecks: [grep -q two log]\n' > greenlight.yaml
	[ -z "$SANDBOX_IMAGE" ] || printf '%s\n' "image: $SANDBOX_IMAGE" 'setup: echo two > /wanted' \
	  "services: {web: {image: '$SANDBOX_IMAGE', port: 80, command: [httpd, -f, -h, /etc]}}" \
	  'checks: [grep -q -f /wanted log && wget -q -O /dev/null http://web/hosts]' > greenlight.yaml
	git init -q; git add .; git -c user.name=Test -c user.email=test@localhost commit -qm Start`

// stage runs in the cluster. It serves a repository and a scripted model.
func stage() error {
	out, err := exec.CommandContext(context.Background(), "sh", "-ec", makeRepository).CombinedOutput()
	if err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	model := &holdingModel{released: make(chan struct{})}
	release := sync.OnceFunc(func() { close(model.released) })
	http.Handle("/.git/", &cgi.Handler{
		Path: "/usr/lib/git-core/git-http-backend",
		Env:  []string{"GIT_PROJECT_ROOT=/tmp/repo", "GIT_HTTP_EXPORT_ALL=1"},
	})
	http.Handle("/v1/", model)
	http.HandleFunc("/held", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, model.held.Load()) })
	http.HandleFunc("/calls", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, model.calls.Load()) })
	http.HandleFunc("/release", func(http.ResponseWriter, *http.Request) { release() })
	return http.ListenAndServe(":8080", nil)
}

// A holdingModel holds each executor in the middle of its work, until it is released.
type holdingModel struct {
	held, calls atomic.Int32
	released    chan struct{}
}

func (m *holdingModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	reply := func(request modeltest.Request) modeltest.Reply { return m.reply(r.Context(), request) }
	modeltest.Func(reply).ServeHTTP(w, r)
}

func (m *holdingModel) reply(ctx context.Context, request modeltest.Request) modeltest.Reply {
	m.calls.Add(1)
	turn := 0
	for _, message := range request.Messages {
		if message.Role == "assistant" {
			turn++
		}
	}
	if request.Role == "executor" && turn == 1 {
		m.held.Add(1)
		defer m.held.Add(-1)
		select {
		case <-m.released:
		case <-ctx.Done():
		}
	}
	return replies[request.Role][turn]
}

// The commands append, so one that landed twice would show in the diff.
var replies = map[string][]modeltest.Reply{
	"planner":  {modeltest.Plan("Write the log.", modeltest.Step("Write", "log"))},
	"executor": {modeltest.Command("echo one >> log"), modeltest.Command("echo two >> log"), modeltest.Finish("done", "Wrote.")},
	"reviewer": {modeltest.Review(true)},
	"summary":  {{Content: "It is written."}},
}

const callsPerRun = 6
