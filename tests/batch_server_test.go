package tests

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/modeltest"
	"github.com/greenlight/greenlight/internal/testbed"
)

// shown reads a batch as `batches show` gives it.
func (w *world) shown(name string) *pb.GetBatchResponse {
	w.Helper()
	response := new(pb.GetBatchResponse)
	require.NoError(w, protojson.Unmarshal([]byte(w.cli("batches", "show", name, "--json").exits(0).stdout), response))
	return response
}

// awaitBatch watches a batch, without attending it, until a condition holds.
func (w *world) awaitBatch(address, token, name string, holds func(*pb.Batch) bool) *pb.Batch {
	w.Helper()
	stream, err := pb.NewBatchServiceClient(w.connect(address)).WatchBatch(w.bearer(token), &pb.WatchBatchRequest{Name: name})
	require.NoError(w, err)
	for {
		response, err := stream.Recv()
		require.NoError(w, err)
		if response.GetBatch() != nil && holds(response.GetBatch()) {
			return response.GetBatch()
		}
	}
}

func rests(b *pb.Batch) bool    { return b.GetState() != pb.BatchState_BATCH_STATE_WORKING }
func hasEnded(b *pb.Batch) bool { return b.GetState() == pb.BatchState_BATCH_STATE_ENDED }

func TestADetachedBatchKeepsItsBudgetThroughAKillAndARestore(t *testing.T) {
	w := greeters(t)
	w.set("GREENLIGHT_PRICE=scripted=1000/0") // a dollar a call, and a run makes five
	server, address := w.startServer("--sandbox", "local")
	token := w.token("ann", "submitter,approver")
	ann := w.with("GREENLIGHT_SERVER=" + address).as(token)
	// The first run holds 6 of the 10 dollars at its gate, so the second waits, with its source.
	args := []string{w.tasks("a", "b", "c"), "--auto-approve", "plan", "--max-cost", "6", "--budget-cost", "10"}
	ann.cli(append([]string{"batch", "--detach"}, args...)...).exits(0).says("goes on at the server", "greenlight batches stop file")
	require.Contains(t, w.awaitBatch(address, token, "file", rests).GetReason(), "hold the rest of the budget")
	backup := filepath.Join(t.TempDir(), "backup")
	w.cli("backup", backup).exits(0)
	require.NoError(t, server.Process.Kill())
	server.wait()

	w.set("GREENLIGHT_DATA_DIR=" + t.TempDir())
	w.cli("restore", backup).exits(0)
	w.cli("batches").exits(0).says("1 of 3", "paused")
	address = w.serve("--sandbox", "local")
	first := w.shown("file").GetTasks()[0].GetRun().GetId()
	w.cli("reject", first).exits(4)
	batch := w.awaitBatch(address, token, "file", func(b *pb.Batch) bool { return b.GetStopped() && rests(b) })
	require.Equal(t, "the budget is used up", batch.GetReason())
	require.InDelta(t, 10, batch.GetUsage().GetCost(), 1e-9)
	listed := w.listed()
	require.Len(t, listed, 2)
	require.Equal(t, "ann", listed[0].GetSubmitter())
}

func TestABatchEndsWithItsSubmittersToken(t *testing.T) {
	w := greeters(t)
	address := w.useServer("--sandbox", "local", "--max-active-runs", "1")
	ann, bob := w.token("ann", "submitter"), w.token("bob", "submitter")
	file := w.tasks("a", "b")
	w.as(ann).cli("batch", file, "--yes").exits(3).says("no more than --auto-approve none", "1 awaiting plan approval, 1 not started")
	w.as(ann).cli("batch", file).exits(3).says("at its limit of 1 run", "The server starts it once there is room")
	w.as(bob).cli("batch", file).exits(2).says("only an approver may replace them")
	w.as(bob).cli("batches", "stop", "file").exits(2).says("needs the role approver")
	w.as(w.token("eve", "admin", "--tenant", "red")).cli("batches", "show", "file", "--tenant", "default").exits(2).says("there is no batch")

	w.cli("token", "revoke", strings.Split(ann, "_")[1]).exits(0)
	w.cli("cancel", w.listed()[0].GetId())
	require.Equal(t, "the submitter's token was revoked", w.awaitBatch(address, bob, "file", hasEnded).GetReason())
	require.Len(t, w.listed(), 1)
}

func TestWithNoServerOnlyItsOwnCommandStartsABatchsTasks(t *testing.T) {
	w := newWorld(t, greeting, script{})
	stalled, arrived := stall(greet().Planner[0])
	w.model.Add(script{Planner: []modeltest.Reply{stalled}})
	file := w.tasks("a", "b")
	w.cli("batch", file, "--detach").exits(2).says("--detach needs a server")
	p := w.start("batch", file, "--jobs", "1")
	testbed.Receive(t, arrived)
	require.NoError(t, p.Process.Signal(os.Interrupt))
	p.wait().exits(130).says("no more tasks start until the same command")

	w.cli("cancel", w.listed()[0].GetId())
	w.model.Add(greet())
	w.json(0, "run", "Greet", "--yes")
	require.Len(t, w.listed("--label", "batch=file"), 1)
	w.cli("batches", "show", "file").exits(0).says("1 cancelled, 1 not started", "paused")
}

func TestTenThousandTasksFromTwoClientsAtOnce(t *testing.T) {
	w := greeters(t)
	address := w.useServer("--sandbox", "local", "--max-active-runs", "3")
	var lines strings.Builder
	for n := range 10_000 {
		fmt.Fprintf(&lines, `{"id": "%d", "task": "Greet %s"}`+"\n", n, strings.Repeat("them ", 100))
	}
	args := []string{"batch", w.file(lines.String()), "--detach"}
	one, other := w.start(args...), w.start(args...)
	one.wait().exits(0)
	other.wait().exits(0)
	token := w.token("ann", "viewer")
	require.EqualValues(t, 9997, w.awaitBatch(address, token, "file", rests).GetCounts().GetNotStarted())

	w.cli("batches", "stop", "file", "--cancel").exits(0).says("9997 tasks not started")
	w.awaitBatch(address, token, "file", hasEnded)
	tasks := w.shown("file").GetTasks()
	require.Len(t, tasks, 10_000)
	for _, task := range tasks[:3] {
		require.Equal(t, pb.RunState_RUN_STATE_CANCELLED, task.GetRun().GetState())
	}
	require.Len(t, w.listed(), 3)
}

func TestABatchIsDrivenByGrpcurl(t *testing.T) {
	w := greeters(t)
	tools, err := filepath.Abs("../bin/tools")
	require.NoError(t, err)
	w.set("GREENLIGHT_SERVER="+w.serve("--sandbox", "local"), "PATH="+tools+":"+os.Getenv("PATH"), "REPO="+w.repo.Serve(nil))
	shell := func(line string) string { return w.command("sh", "-c", line).start().wait().exits(0).stdout }
	require.Contains(t, shell(documented(t, "Submit a batch")), `"name": "nightly"`)
	follow := documented(t, "Follow the batch to its end")
	require.Regexp(t, `(?s)RUN_STATE_SUCCEEDED.*BATCH_STATE_ENDED`, shell(follow))

	shell(documented(t, "Submit a batch"))
	for _, call := range []string{"WatchBatch", "StopBatch", "GetBatch"} {
		require.Contains(t, shell(strings.Replace(follow, "WatchBatch", call, 1)), `"succeeded": 1`, call)
	}
	list := strings.NewReplacer("WatchBatch", "ListBatches", `"name": "nightly"`, "").Replace(follow)
	require.Contains(t, shell(list), `"name": "nightly"`)
	require.Len(t, w.listed(), 1, "no task starts twice")
}
