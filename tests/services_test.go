package tests

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	natsserver "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/testbed"
)

// startNATS runs a synced server on a TCP port, outside every greenlight process.
func startNATS(t *testing.T) string {
	server, err := natsserver.NewServer(&natsserver.Options{Host: "127.0.0.1", Port: -1, JetStream: true, SyncAlways: true, StoreDir: t.TempDir(), NoSigs: true})
	require.NoError(t, err)
	server.Start()
	t.Cleanup(func() {
		server.Shutdown()
		server.WaitForShutdown()
	})
	require.True(t, server.ReadyForConnections(time.Minute))
	return server.ClientURL()
}

// serve starts a gateway, with whatever else the arguments ask for, and returns its address.
func (w *world) serve(args ...string) string {
	w.set("GREENLIGHT_TOKEN=the-token")
	return w.start(append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...).await(`msg=ready .*address=(\S+)\n`)[1]
}

// dial gives an API client for a gateway.
func (w *world) dial(address string) (pb.RunServiceClient, context.Context) {
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(w, err)
	w.Cleanup(func() { _ = conn.Close() })
	ctx, stop := context.WithTimeout(w.Context(), 5*time.Minute)
	w.Cleanup(stop)
	return pb.NewRunServiceClient(conn), metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer the-token")
}

// documented returns the shell command in docs/api.md that follows a comment.
func documented(t *testing.T, comment string) string {
	page, err := os.ReadFile("../docs/api.md")
	require.NoError(t, err)
	match := regexp.MustCompile(`(?m)^# ` + regexp.QuoteMeta(comment) + `\n((?:.*\\\n)*.*)`).FindSubmatch(page)
	require.NotNil(t, match, comment)
	return string(match[1])
}

// host serves a repository over HTTP, as a forge would, and returns its URL.
func host(t *testing.T, repo testbed.Repo, guard func(http.ResponseWriter, *http.Request) bool) string {
	backend := &cgi.Handler{
		Path: filepath.Join(repo.Git("--exec-path"), "git-http-backend"),
		Env:  []string{"GIT_PROJECT_ROOT=" + repo.Dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=test"},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if guard == nil || guard(w, r) {
			backend.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL + "/.git"
}

func TestFourProcessesRepairTheExampleWithGatesAnsweredByGrpcurl(t *testing.T) {
	content, recorded := example(t, "shop")
	content["greenlight.yaml"] = strings.Replace(content["greenlight.yaml"], "golang:1.26", testbed.FullImage, 1)
	w, nats := newWorld(t, content, recorded).inDocker(testbed.FullImage), startNATS(t)
	for _, service := range []string{"planner", "executor", "verifier"} {
		w.start("serve", service, "--nats", nats, "--data-dir", t.TempDir()).await("msg=ready")
	}
	tools, err := filepath.Abs("../bin/tools")
	require.NoError(t, err)
	w.set("GREENLIGHT_SERVER="+w.serve("gateway", "--nats", nats), "PATH="+tools+":"+os.Getenv("PATH"), "REPO="+host(t, w.repo, nil))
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
		Source: &pb.CreateRunRequest_Remote{Remote: &pb.Remote{Url: host(t, w.repo, nil)}},
	}
	created, err := api.CreateRun(ctx, request)
	require.NoError(t, err)
	id := created.GetRun().GetId()

	watch := func(after uint64) (cursors []uint64) {
		stream, err := api.WatchRun(ctx, &pb.WatchRunRequest{RunId: id, After: after})
		for err == nil {
			var event *pb.WatchRunResponse
			if event, err = stream.Recv(); err == nil {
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
		response, err := api.CreateRun(ctx, &pb.CreateRunRequest{Spec: &pb.RunSpec{Task: "Why?", Kind: pb.RunKind_RUN_KIND_ASK}})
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
	w.start("serve", "planner", "--nats", url).await("msg=ready")
	w.set("GREENLIGHT_SERVER=" + w.serve("gateway", "--nats", url))
	conn, err := nats.Connect(url)
	require.NoError(t, err)
	defer conn.Close()
	b, err := bus.Open(t.Context(), conn, 1)
	require.NoError(t, err)

	faulty := func(ctx context.Context, work *queue.Work) (*pb.JobResult, error) {
		if work.Job().GetKind() != pb.JobKind_JOB_KIND_EXECUTE {
			return &pb.JobResult{Value: &pb.JobResult_Checks{Checks: &pb.Checks{Runs: []*pb.CheckRun{{}}}}}, nil
		}
		changes, err := b.PutMessage(ctx, work.Run().GetId(), &pb.ChangeSet{Changes: []*pb.Change{{Path: "other", Mode: pb.FileMode_FILE_MODE_DELETED}}})
		return &pb.JobResult{Value: &pb.JobResult_Execution{Execution: &pb.Execution{Changes: changes}}}, err
	}
	go func() {
		_ = queue.Pool{Bus: b, Queue: queue.Executor, Slots: 1, Handle: faulty, Log: slog.New(slog.DiscardHandler)}.Serve(t.Context())
	}()
	run := w.json(3, "run", "Greet", "--auto-approve", "all", "--max-plans", "1")
	require.Contains(t, run.GetReason(), "the changes were discarded: other is outside the approved plan")
	require.Nil(t, run.GetDiff())
}
