package main

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
)

const finishedRuns, waitingRuns = 100_000, 10_000

// history starts a gateway on a large store, which a gateway has served before.
func history() {
	dir := newDir()
	waiting := fill(dir, finishedRuns+waitingRuns)
	url, stopNATS := startNATS(dir, true)
	defer stopNATS()
	began := time.Now()
	gateway := serve("gateway", "--nats", url)
	defer gateway.stop()
	must(gateway.api.ListRuns(background, &pb.ListRunsRequest{}))
	ready := time.Since(began)

	took, r := map[string][]time.Duration{}, rand.New(rand.NewPCG(1, 1))
	for n := range 1000 {
		run := waiting[n*len(waiting)/1000]
		for name, call := range map[string]func(){
			"get": func() { must(gateway.api.GetRun(background, &pb.GetRunRequest{RunId: runID(r.IntN(finishedRuns))})) },
			"list": func() {
				filters := [][]pb.RunState{nil, {run.GetState()}, {pb.RunState_RUN_STATE_FAILED}}
				must(gateway.api.ListRuns(background, &pb.ListRunsRequest{States: filters[n%len(filters)]}))
			},
			"approve": func() {
				must(gateway.api.Approve(background, &pb.ApproveRequest{RunId: run.GetId(), ApprovalId: run.GetApproval().GetId()}))
			},
		} {
			started := time.Now()
			call()
			took[name] = append(took[name], time.Since(started))
		}
	}
	p99 := func(name string) float64 { return milliseconds(quantile(took[name], 0.99)) }
	row("100,000 finished and 10,000 waiting runs: from the gateway's start to its first list", "5 s", "%.1f s", ready.Seconds())
	row("… p99 of get, list, approve", "50 ms", "%.1f, %.1f, %.1f ms", p99("get"), p99("list"), p99("approve"))
	row("… the gateway's peak memory", "300 MiB", "%.0f MiB", gateway.mib("VmHWM"))
}

func runID(n int) string { return fmt.Sprintf("%.6x", sha256.Sum256(fmt.Append(nil, n))) }

// fill stores copies of the last state of two real runs, with no journals, and lets a gateway work through them.
// Every eleventh waits.
func fill(dir string, total int) (waiting []*pb.Run) {
	url, stop := startNATS(dir, false)
	defer stop()
	s := serve("--nats", url)
	defer s.stop()
	conn := must(nats.Connect(url))
	defer conn.Close()
	b, upload := must(bus.Open(background, conn)), s.upload(newRepo(100))
	stateOf := func(run *pb.Run) *pb.Record {
		record, _, err := b.Record(background, run.GetId())
		return must(record, err)
	}
	atDiffGate := s.approve(s.plan(upload, newJob(2, cat)))
	finished := stateOf(s.approve(atDiffGate))
	waits := stateOf(s.plan(upload, newJob(2, cat)))
	for n := range total {
		record := finished
		if n%11 == 10 {
			record = waits
		}
		record.Run.Id, record.Run.CreateTime = runID(n), timestamppb.Now()
		record.Run.UpdateTime = record.GetRun().GetCreateTime()
		if record == waits {
			waiting = append(waiting, &pb.Run{Id: runID(n), State: record.GetRun().GetState(), Approval: record.GetRun().GetApproval()})
		}
		must(b.Append(background, bus.StateSubject(runID(n)), bus.StateSubject(runID(n)), 0, record)) //nolint:forbidigo // in a gateway's place
	}
	for outbox := must(b.Runs.Consumer(background, "outbox")); ; time.Sleep(100 * time.Millisecond) {
		if info := must(outbox.Info(background)); info.NumPending == 0 && info.NumAckPending == 0 {
			return waiting
		}
	}
}
