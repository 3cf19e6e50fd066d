// Command bench measures what Greenlight itself costs, with an instant model, on Docker, with every write synced.
// Times are given in Y: one bare `docker exec` in the same run. Run it with `make bench`.
package main

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"time"

	"google.golang.org/grpc/metadata"

	"github.com/greenlight/greenlight/internal/testbed"
)

var (
	program = flag.String("greenlight", "bin/greenlight", "the program to measure")
	mini    = flag.String("mini", "mini", "mini-swe-agent's command; it is left out unless it is installed")
	only    = flag.String("only", "", "a pattern for the names of the parts to run")
	chart   = flag.String("chart", "", "an SVG `file` to write")

	background        context.Context
	scratch, endpoint string
	y                 time.Duration
)

var parts = []struct {
	name string
	run  func()
}{
	{"calls", calls}, {"whole", wholeRuns}, {"files", largeRepositories}, {"stored", stored},
	{"crowd", crowd}, {"executors", executors}, {"history", history}, {"stream", stream}, {"cli", commandLine},
	{"verify", verification}, {"inbox", inbox}, {"diff", largeDiff},
}

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	background, *program = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer bench"), must(filepath.Abs(*program))
	scratch = must(os.MkdirTemp("", "greenlight-bench-"))
	defer os.RemoveAll(scratch)
	server := httptest.NewServer(http.HandlerFunc(model))
	defer server.Close()
	endpoint, *mini = server.URL, func() string { path, _ := exec.LookPath(*mini); return path }()

	container := strings.TrimSpace(string(must(command("", "docker", "run", "--detach", "--rm", "--network=none", testbed.FullImage, "sleep",
		"600").Output())))
	y = median(31, func() time.Duration { return timed(command("", "docker", "exec", container, "sh", "-c", "true")) })
	timed(command("", "docker", "rm", "--force", container))
	fmt.Printf("Y is %s, on %d cores.\n\n| | Measured | Target |\n|---|---|---|\n", y.Round(100*time.Microsecond), runtime.NumCPU())
	for _, part := range parts {
		if regexp.MustCompile(*only).MatchString(part.name) {
			part.run()
		}
	}
	if *chart != "" {
		check(os.WriteFile(*chart, draw(), 0o644))
	}
}

func row(name, target, format string, args ...any) {
	fmt.Printf("| %s | %s | %s |\n", name, fmt.Sprintf(format, args...), target)
}

// inY gives a time, and its ratio to the yardstick.
func inY(d time.Duration) string {
	if d < y/2 {
		return fmt.Sprintf("%.1f ms, Y/%.1f", d.Seconds()*1000, float64(y)/float64(d))
	}
	return fmt.Sprintf("%.0f ms, %.1f Y", d.Seconds()*1000, float64(d)/float64(y))
}
