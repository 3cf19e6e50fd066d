package main

import (
	"fmt"
	"sync"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// These parts run the services apart, on a synced NATS.

// apart starts all but the executors.
func apart() (gateway server, url string, stop func()) {
	url, stopNATS := startNATS(newDir(), true)
	all := []server{serve("gateway", "--nats", url), serve("planner", "--nats", url), serve("verifier", "--nats", url)}
	return all[0], url, func() {
		for _, s := range all {
			s.stop()
		}
		stopNATS()
	}
}

// crowd has 100 runs in their sandboxes at one moment.
func crowd() {
	const count = 100
	gateway, url, stop := apart()
	defer stop()
	executor := serve("executor", "--nats", url, "--slots", fmt.Sprint(count))
	defer executor.stop()
	upload := gateway.upload(newRepo(100))
	gateway.finish(upload, newJob(20, cat))
	before := executor.mib("VmHWM")
	gateway.finish(upload, newJob(2, func(int) (string, object) { return "run_command", object{"command": "yes | head -c 200000000"} }))
	row("The executor's peak memory, before and after a 200 MB output", "Unchanged", "%.0f MiB, %.0f MiB", before, executor.mib("VmHWM"))

	var started, ending sync.WaitGroup
	started.Add(count)
	ending.Add(count)
	idle, busy := executor.mib("RssAnon"), sync.OnceValue(func() float64 { return executor.mib("RssAnon") })
	all, planned := make([]*job, count), make([]*pb.Run, count)
	together(count, func(i int) {
		j := newJob(20, cat)
		j.latency, j.hold = 2*time.Second, func(turn int) {
			switch turn {
			case 1: // all go on together, spread over one latency
				started.Done()
				started.Wait()
				time.Sleep(j.latency * time.Duration(i) / count)
			case j.calls:
				ending.Done()
				ending.Wait()
				busy()
			}
		}
		all[i], planned[i] = j, gateway.plan(upload, j)
	})
	began := time.Now()
	together(count, func(i int) { gateway.approve(gateway.approve(planned[i])) })
	var gaps, firsts []time.Duration
	for _, j := range all {
		gaps, firsts = append(gaps, j.gaps()...), append(firsts, j.asked[1].Sub(began))
	}
	row("100 runs at once, with 2 s of latency: p99 of a command", "Y", "%s", inY(quantile(gaps, 0.99)))
	row("… until all sandboxes are up; until all runs have succeeded", "", "%.0f s; %.0f s", quantile(firsts, 1).Seconds(),
		time.Since(began).Seconds())
	row("… the executor's memory for each", "5 MiB", "%.1f MiB", (busy()-idle)/count)
}

// executors gives each one slot, and keeps the model slow enough for slots to be the limit.
func executors() {
	gateway, url, stop := apart()
	defer stop()
	upload, rates, running := gateway.upload(newRepo(100)), map[int]float64{}, 0
	for _, count := range []int{1, 4} {
		for ; running < count; running++ {
			defer serve("executor", "--nats", url, "--slots", "1").stop()
		}
		planned := make([]*pb.Run, 4*count)
		together(len(planned), func(i int) {
			j := newJob(5, cat)
			j.latency = 2 * time.Second
			planned[i] = gateway.plan(upload, j)
		})
		began := time.Now()
		together(len(planned), func(i int) { gateway.approve(gateway.approve(planned[i])) })
		rates[count] = float64(len(planned)) / time.Since(began).Seconds()
	}
	row("Throughput of 4 executors against 1", "3.6 times", "%.2f times", rates[4]/rates[1])
}
