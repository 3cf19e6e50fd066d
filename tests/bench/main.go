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
	{"calls", calls}, {"whole", wholeRuns}, {"files", largeRepositories}, {"stored", stored}, {"revisions", revisions},
	{"crowd", crowd}, {"executors", executors}, {"history", history}, {"stream", stream}, {"cli", commandLine},
	{"verify", verification}, {"inbox", inbox}, {"diff", largeDiff},
}

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	background = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer bench")
	*program = must(filepath.Abs(*program))
	*mini, _ = exec.LookPath(*mini) // empty if it is not installed
	scratch = must(os.MkdirTemp("", "greenlight-bench-"))
	defer os.RemoveAll(scratch)
	server := httptest.NewServer(http.HandlerFunc(model))
	defer server.Close()
	endpoint = server.URL

	y = bareExec()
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

// bareExec measures Y.
func bareExec() time.Duration {
	start := command("", "docker", "run", "--detach", "--rm", "--network=none", testbed.FullImage, "sleep", "600")
	container := strings.TrimSpace(string(must(start.Output())))
	defer timed(command("", "docker", "rm", "--force", container))
	return median(31, func() time.Duration { return timed(command("", "docker", "exec", container, "sh", "-c", "true")) })
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func row(name, target, format string, args ...any) {
	fmt.Printf("| %s | %s | %s |\n", name, fmt.Sprintf(format, args...), target)
}

// inY gives a time, and its ratio to the yardstick.
func inY(d time.Duration) string {
	if d < y/2 {
		return fmt.Sprintf("%.1f ms, Y/%.1f", milliseconds(d), float64(y)/float64(d))
	}
	return fmt.Sprintf("%.0f ms, %.1f Y", milliseconds(d), float64(d)/float64(y))
}
