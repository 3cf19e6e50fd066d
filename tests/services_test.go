package tests

import (
	"context"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/testbed"
)

// documented returns the shell command in docs/api.md that follows a comment.
func documented(t *testing.T, comment string) string {
	page, err := os.ReadFile("../docs/api.md")
	require.NoError(t, err)
	match := regexp.MustCompile(`(?m)^# ` + regexp.QuoteMeta(comment) + `\n((?:.*\\\n)*.*)`).FindSubmatch(page)
	require.NotNil(t, match, comment)
	return string(match[1])
}

func TestFourProcessesRepairTheExampleWithGatesAnsweredByGrpcurl(t *testing.T) {
	content, recorded := example(t, "shop")
	content["greenlight.yaml"] = strings.Replace(content["greenlight.yaml"], "golang:1.26", testbed.FullImage, 1)
	w, nats := newWorld(t, content, recorded).inDocker(testbed.FullImage), startNATS(t)
	for _, service := range []string{"planner", "executor", "verifier"} {
		w.start("serve", service, "--nats", nats, "--data-dir", t.TempDir()).await("no gateway has made the streams yet")
	}
	tools, err := filepath.Abs("../bin/tools")
	require.NoError(t, err)
	w.set("GREENLIGHT_SERVER="+w.serve("gateway", "--nats", nats), "PATH="+tools+":"+os.Getenv("PATH"), "REPO="+w.repo.Serve(nil))
	shell := func(comment string) *pb.Run {
		var response pb.GetRunResponse // each of these responses is a run
		out := w.command("sh", "-c", documented(t, comment)).start().wait().exits(0)
		require.NoError(t, protojson.Unmarshal([]byte(out.stdout), &response))
		return response.GetRun()
	}

	id := shell("Start a run").GetId()
	w.set("RUN=" + id)
	for _, shown := range []string{"may change: ", "+++ b/shipping.go"} {
		w.cli("watch", id).exits(3)
		waiting := shell("Read what waits for approval")
		require.Contains(t, strings.Join(waiting.GetApproval().GetText(), "\n"), shown)
		require.Empty(t, w.containers(waiting), "a run that waits holds no container")
		w.set("APPROVAL=" + waiting.GetApproval().GetId())
		shell("Approve it")
	}
	w.command("sh", "-c", documented(t, "Follow it to its end")).start().wait().exits(0).says("RUN_STATE_SUCCEEDED")

	run := w.json(0, "fetch", id)
	require.Equal(t, []string{"cart.go", "shipping.go"}, w.changed(run))
	require.Empty(t, w.containers(run))
	w.repo.Git("checkout", run.GetBranch())
	check := exec.CommandContext(t.Context(), "go", "test", "./...")
	check.Dir = w.repo.Dir
	out, err := check.CombinedOutput()
	require.NoError(t, err, "%s", out)
}

func TestTheAPI(t *testing.T) {
	w := newWorld(t, greeting, greet())
	api, ctx := w.dial(w.serve())
	request := &pb.CreateRunRequest{
		Spec: &pb.RunSpec{Task: "Greet", AutoApprove: pb.AutoApprove_AUTO_APPROVE_SAFE}, IdempotencyKey: "key",
		Source: &pb.CreateRunRequest_Remote{Remote: &pb.Remote{Url: w.repo.Serve(nil)}},
	}
	created, err := api.CreateRun(ctx, request)
	require.NoError(t, err)
	id := created.GetRun().GetId()

	watch := func(after uint64) (cursors []uint64) {
		stream, err := api.WatchRun(ctx, &pb.WatchRunRequest{RunId: id, After: after})
		for err == nil {
			var event *pb.WatchRunResponse
			event, err = stream.Recv()
			if err == nil {
				cursors = append(cursors, event.GetCursor())
			}
		}
		require.ErrorIs(t, err, io.EOF)
		return cursors
	}
	all := watch(0)
	require.Equal(t, all[5:], watch(all[4]), "a watch resumes where it was left")

	again, err := api.CreateRun(ctx, request)
	require.NoError(t, err)
	require.Equal(t, id+" RUN_STATE_SUCCEEDED", again.GetRun().GetId()+" "+again.GetRun().GetState().String())

	code := func(_ any, err error) codes.Code { return status.Code(err) }
	request.Spec.Task = "Another"
	require.Equal(t, codes.AlreadyExists, code(api.CreateRun(ctx, request)))
	request.IdempotencyKey, request.GetRemote().Url = "", "file://"+w.repo.Dir
	require.Equal(t, codes.InvalidArgument, code(api.CreateRun(ctx, request)), "a caller cannot read the gateway's disk")
	require.Equal(t, codes.InvalidArgument, code(api.CreateRun(ctx, &pb.CreateRunRequest{Spec: &pb.RunSpec{Task: " "}})))
	require.Equal(t, codes.InvalidArgument, code(api.GetRun(ctx, &pb.GetRunRequest{RunId: "*"})))
	require.Equal(t, codes.NotFound, code(api.GetRun(ctx, &pb.GetRunRequest{RunId: "aaaaaaaaaaaa"})))
	require.Equal(t, codes.FailedPrecondition, code(api.Approve(ctx, &pb.ApproveRequest{RunId: id, ApprovalId: "stale"})))
	require.Equal(t, codes.Unauthenticated, code(api.GetRun(t.Context(), &pb.GetRunRequest{RunId: id})))
}

func TestListComesInPagesNewestFirst(t *testing.T) {
	w := newWorld(t, nil, script{})
	api, ctx := w.dial(w.serve("gateway", "--nats", startNATS(t)))
	var created, listed []string
	for range 5 {
		response, err := api.CreateRun(ctx, question())
		require.NoError(t, err)
		created = append([]string{response.GetRun().GetId()}, created...)
	}
	for request := (&pb.ListRunsRequest{PageSize: 2}); len(listed) == 0 || request.GetPageToken() != ""; {
		page, err := api.ListRuns(ctx, request)
		require.NoError(t, err)
		require.LessOrEqual(t, len(page.GetRuns()), 2)
		for _, run := range page.GetRuns() {
			listed = append(listed, run.GetId())
		}
		request.PageToken = page.GetNextPageToken()
	}
	require.Equal(t, created, listed)
}

func TestAServerOffersTheLocalSandboxOnlyIfItsOperatorChoseIt(t *testing.T) {
	w := newWorld(t, greeting, script{})
	w.cli("run", "Greet", "--server", w.serve("--sandbox", "docker")).exits(2).says("does not offer the local sandbox")
}

func TestDetachLeavesTheRunToTheServer(t *testing.T) {
	w := newWorld(t, greeting, greet())
	w.cli("run", "Greet", "--detach").exits(2).says("--detach needs a server")
	w.serve()
	id := strings.TrimSpace(w.cli("run", "Greet", "--detach", "--yes").exits(0).stdout)
	require.Equal(t, "hello\n", w.repo.Show(w.json(0, "watch", id).GetBranch(), "greeting"))
}

func TestTheGatewayHoldsAnyExecutorToThePlan(t *testing.T) {
	w, url := newWorld(t, greeting, greet()), startNATS(t)
	w.start("serve", "planner", "--nats", url)
	w.useServer("gateway", "--nats", url)
	conn, err := nats.Connect(url)
	require.NoError(t, err)
	defer conn.Close()
	b, err := bus.Open(t.Context(), conn)
	require.NoError(t, err)

	faulty := func(ctx context.Context, work *queue.Work) (*pb.JobResult, error) {
		if work.Job().GetKind() != pb.JobKind_JOB_KIND_EXECUTE {
			return &pb.JobResult{Value: &pb.JobResult_Checks{Checks: &pb.Checks{Runs: []*pb.CheckRun{{}}}}}, nil
		}
		changes, err := b.PutMessage(ctx, work.Run().GetId(),
			&pb.ChangeSet{Changes: []*pb.Change{{Path: "other", Mode: pb.FileMode_FILE_MODE_DELETED}}})
		return &pb.JobResult{Value: &pb.JobResult_Execution{Execution: &pb.Execution{Changes: changes}}}, err
	}
	go queue.Pool{Bus: b, Queue: bus.Executor, Slots: 1, Handle: faulty, Log: slog.New(slog.DiscardHandler)}.Serve(t.Context())
	run := w.json(3, "run", "Greet", "--auto-approve", "all", "--max-plans", "1")
	require.Contains(t, run.GetReason(), "the changes were discarded: other is outside the approved plan")
	require.Nil(t, run.GetDiff())
}
