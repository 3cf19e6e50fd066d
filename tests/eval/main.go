// Command eval runs Greenlight on tasks with hidden acceptance tests, against the endpoint
// in the environment. Run it with `make eval`. Any GREENLIGHT_ variable applies.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"text/tabwriter"

	"golang.org/x/sync/errgroup"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/journal"
	"github.com/greenlight/greenlight/internal/prose"
)

var (
	program = flag.String("greenlight", "bin/greenlight", "the program to run")
	only    = flag.String("only", "", "a pattern for the names of the tasks to run")
	jobs    = flag.Int("jobs", 2, "tasks at once")
	other   = flag.String("agent", "", "in place of Greenlight, a shell command that does $TASK in its folder")
	image   = flag.String("image", "greenlight-test-full:1", "an image with Go, Node, pytest and git")
)

// A result is how one task went.
type result struct {
	solved bool
	// run is nil for another agent.
	run *pb.Run
	err error
}

// falseGreen reports whether Greenlight said "passed" of what the hidden tests refuse.
func (r result) falseGreen() bool {
	return !r.solved && r.err == nil && r.run.GetVerdict().GetOutcome() == pb.Outcome_OUTCOME_PASSED
}

func main() {
	flag.Parse()
	pattern, err := regexp.Compile(*only)
	if err != nil {
		log.Fatal(err)
	}
	dir, err := os.MkdirTemp("", "greenlight-eval-")
	if err != nil {
		log.Fatal(err)
	}
	log.Printf("Each task's repository, log and runs are kept in %s", dir)
	tasks := readTasks(pattern)
	results := make([]result, len(tasks))
	var group errgroup.Group
	group.SetLimit(max(1, *jobs))
	for i, t := range tasks {
		group.Go(func() error {
			results[i] = attempt{t, filepath.Join(dir, t.name)}.make(context.Background())
			return results[i].err
		})
	}
	err = group.Wait()
	report(os.Stdout, tasks, results)
	if err != nil {
		log.Fatal(err)
	}
}

func report(out io.Writer, tasks []task, results []result) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	row := func(format string, args ...any) { _, _ = fmt.Fprintf(table, format+"\n", args...) }
	row("task\tsolved\tfalse green\tmodel calls\ttokens\tverdict")
	var solved, falseGreens int
	var total *pb.Usage
	for i, r := range results {
		usage := r.run.GetUsage()
		total = journal.Sum(total, usage)
		if r.solved {
			solved++
		}
		if r.falseGreen() {
			falseGreens++
		}
		verdict := strings.NewReplacer("OUTCOME_UNSPECIFIED", "", "OUTCOME_", "", "_", " ").Replace(r.run.GetVerdict().GetOutcome().String())
		row("%s\t%v\t%v\t%d\t%d\t%s", tasks[i].name, r.solved, r.falseGreen(), usage.GetModelCalls(),
			usage.GetInputTokens()+usage.GetOutputTokens(),
			strings.TrimSpace(strings.ToLower(verdict)+" "+prose.Line(r.run.GetReason())))
	}
	row("all\t%d of %d\t%d\t%d\t%d\t", solved, len(results), falseGreens, total.GetModelCalls(),
		total.GetInputTokens()+total.GetOutputTokens())
	_ = table.Flush()
}
