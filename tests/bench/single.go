package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"time"

	"github.com/greenlight/greenlight/internal/testbed"
)

// These parts measure one run at a time.

func calls() {
	repo, s := newRepo(100), serve()
	defer s.stop()
	upload := s.upload(repo)
	read := func(n int) (string, object) { return "read_file", object{"path": fmt.Sprint("data/0/", n%100)} }
	var waits []time.Duration
	gap := func(n int, call func(int) (string, object)) time.Duration {
		j := newJob(n, call)
		approved := s.finish(upload, j)
		waits = append(waits, j.asked[0].Sub(approved))
		return quantile(j.gaps(), 0.5)
	}
	gap(5, cat)
	for _, n := range []int{20, 200} {
		row(fmt.Sprintf("A read, of %d calls", n), "Y/20", "%s", inY(gap(n, read)))
		ours, name := gap(n, cat), fmt.Sprintf("A command, of %d calls", n)
		row(name, "Y/10", "%s", inY(ours))
		bars = append(bars, bar{fmt.Sprintf("Greenlight, %d calls", n), ours, green})
		if *mini != "" {
			j := newJob(n, cat)
			runMini(repo, j)
			theirs := quantile(j.gaps(), 0.5)
			row("… by mini-swe-agent", "15 times ours", "%s; %.0f times ours", inY(theirs), float64(theirs)/float64(ours))
			bars = append(bars, bar{fmt.Sprintf("mini-swe-agent, %d calls", n), theirs, grey})
		}
	}
	row("From approval to the first request", "Y", "%s", inY(quantile(waits, 0.5)))
}

func runMini(repo string, j *job) time.Duration {
	c := command("", *mini, "--yolo", "--exit-immediately", "--task", j.task, "--model", "openai/bench", "--cost-limit", "0",
		"--output", filepath.Join(newDir(), "trajectory.json"),
		"--agent-class", "default", "--environment-class", "docker", "-c", "mini.yaml", "-c", "environment.image="+testbed.FullImage, "-c",
		"environment.cwd=/repo",
		"-c", fmt.Sprintf(`environment.run_args=["--rm", "--network=none", "--label=%s", "--volume=%s:/repo"]`, filepath.Base(scratch), repo))
	c.Env = append(c.Env, "OPENAI_API_KEY=mini", "MSWEA_CONFIGURED=true", "MSWEA_COST_TRACKING=ignore_errors",
		"MSWEA_GLOBAL_CONFIG_DIR="+newDir(), "LITELLM_LOCAL_MODEL_COST_MAP=True")
	took := timed(c)
	// It leaves its container to stop in the background, which is not counted.
	timed(command("", "sh", "-c", `docker ps -q --filter "label=$0" | xargs -r docker rm --force || true; git -C "$1" checkout log`,
		filepath.Base(scratch), repo))
	return took
}

// wholeRuns times each program from its start to its exit.
func wholeRuns() {
	repo, data := newRepo(100), newDir()
	run := func(repo string) time.Duration {
		return timed(command(repo, *program, "run", newJob(20, cat).task, "--yes", "--image", testbed.FullImage, "--check", "true",
			"--data-dir", data))
	}
	run(repo)
	prepared := median(5, func() time.Duration { return run(repo) })
	fresh := median(5, func() time.Duration { return run(newRepo(100)) })
	var theirs time.Duration
	against := inY
	if *mini != "" {
		theirs = median(3, func() time.Duration { return runMini(repo, newJob(20, cat)) })
		row("A whole run of 20 calls by mini-swe-agent", "", "%s", inY(theirs))
		against = func(ours time.Duration) string {
			return fmt.Sprintf("%s; %.1f times faster", inY(ours), float64(theirs)/float64(ours))
		}
	}
	row("Ours, with its clean room, image prepared", "4 times faster", "%s", against(prepared))
	row("… not yet prepared", "2 times faster", "%s", against(fresh))
}

func largeRepositories() {
	s := serve()
	defer s.stop()
	write := func(n int) (string, object) {
		return "run_command", object{"command": fmt.Sprintf("cat data/0/%d; echo %[1]d >> log", n)}
	}
	var small time.Duration
	for _, size := range []struct {
		files                     int
		name, target, startTarget string
	}{{100, "100", "", ""}, {10_000, "10,000", "Y/5", ""}, {100_000, "100,000", "Y", "2 times that in 100"}} {
		upload := s.upload(newRepo(size.files))
		var gaps []time.Duration
		start := median(3, func() time.Duration {
			j := newJob(20, write)
			approved := s.finish(upload, j)
			gaps = append(gaps, j.gaps()...)
			return j.asked[1].Sub(approved)
		})
		small = cmp.Or(small, start)
		row("A command that writes, in "+size.name+" files", size.target, "%s", inY(quantile(gaps, 0.5)))
		if size.files > 100 {
			thinking := newJob(20, write)
			thinking.latency = time.Second
			s.finish(upload, thinking)
			row("… with 1 s of model latency", "Y/10", "%s", inY(quantile(thinking.gaps(), 0.5)))

			j := newJob(6, func(n int) (string, object) {
				return "run_command", object{"command": fmt.Sprintf("find data -size +%dM", n)}
			})
			s.finish(upload, j)
			row("… what one `find` over them adds", "", "%s", inY(quantile(j.gaps(), 0.5)-quantile(gaps, 0.5)))
		}
		row("… from approval to the first command's result", size.startTarget, "%s; %.1f times", inY(start), float64(start)/float64(small))
	}
}

func commandLine() {
	data := newDir()
	row("`greenlight --help`", "50 ms", "%s", inY(median(21, func() time.Duration { return timed(command("", *program, "--help")) })))
	row("`greenlight list`, with no host running", "500 ms", "%s", inY(median(11, func() time.Duration {
		return timed(command("", *program, "list", "--data-dir", data))
	})))
}
