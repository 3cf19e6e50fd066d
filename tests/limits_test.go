package tests

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/testbed"
)

func TestWhatIsPastALimitGetsATypedRefusal(t *testing.T) {
	w := newWorld(t, greeting, script{})
	api, ctx := w.dial(w.useServer("gateway", "--nats", startNATS(t), "--max-active-runs", "3", "--max-upload", "20k"))

	long := question()
	long.Spec.Task = strings.Repeat("x", 64<<10+1)
	require.Equal(t, "InvalidArgument", refusal(api.CreateRun(ctx, long)))

	for _, first := range []*pb.UploadSourceRequest{{Size: 1 << 30}, {Data: make([]byte, 30<<10)}} {
		upload, err := api.UploadSource(ctx)
		require.NoError(t, errors.Join(err, upload.Send(first)))
		require.Equal(t, "ResourceExhausted UPLOAD_SIZE", refusal(nil, upload.RecvMsg(new(pb.UploadSourceResponse))),
			"without waiting for the rest")
	}
	noise := make([]byte, 100<<10)
	_, _ = rand.Read(noise)
	w.repo.Commit(files{"noise": "." + string(noise)})
	w.cli("run", "Greet").exits(2).says("over the limit of 20KiB")

	answers := make(chan string)
	for range 10 {
		go func() { answers <- refusal(api.CreateRun(ctx, question())) }()
	}
	counts := map[string]int{}
	for range 10 {
		counts[testbed.Receive(t, answers)]++
	}
	require.Equal(t, map[string]int{"OK": 3, "ResourceExhausted ACTIVE_RUNS": 7}, counts)
	require.Equal(t, "OK", refusal(api.CreateRun(w.bearer(w.token("a", "submitter", "--tenant", "blue")), question())),
		"another tenant has its own")
	upload, err := api.UploadSource(ctx)
	require.NoError(t, errors.Join(err, upload.Send(&pb.UploadSourceRequest{Size: 1})))
	require.Equal(t, "ResourceExhausted ACTIVE_RUNS", refusal(nil, upload.RecvMsg(new(pb.UploadSourceResponse))), "before any byte is sent")
	page, err := api.ListRuns(ctx, &pb.ListRunsRequest{})
	require.NoError(t, err)
	w.json(4, "cancel", page.GetRuns()[1].GetId())
	require.Equal(t, "OK", refusal(api.CreateRun(ctx, question())))
}

func TestATenantThatCallsTooOftenIsToldHowLongToWait(t *testing.T) {
	w := newWorld(t, nil, script{})
	red, blue := w.bearer(w.token("a", "viewer", "--tenant", "red")), w.bearer(w.token("a", "viewer", "--tenant", "blue"))
	api, _ := w.dial(w.serve("--max-request-rate", "0.001"))
	require.Equal(t, "OK", refusal(api.ListRuns(red, &pb.ListRunsRequest{})))
	_, err := api.ListRuns(red, &pb.ListRunsRequest{})
	require.Equal(t, "ResourceExhausted REQUEST_RATE", refusal(nil, err))
	require.Equal(t, 1000*time.Second, status.Convert(err).Details()[1].(*errdetails.RetryInfo).GetRetryDelay().AsDuration())
	require.Equal(t, "OK", refusal(api.ListRuns(blue, &pb.ListRunsRequest{})))
	for range 3 {
		w.cli("token", "list").exits(0) // the operator is not counted
	}
}

func TestAWatcherThatNeverReadsDelaysNobodyAndMissesNothing(t *testing.T) {
	w := newWorld(t, greeting, greet())
	address := w.useServer()
	// each state is larger than half its window
	id := w.json(3, "run", "Greet."+strings.Repeat(" Do.", 15_000), "--auto-approve", "none").GetId()
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithStaticStreamWindowSize(64<<10))
	require.NoError(t, err)
	defer conn.Close()
	watch, err := pb.NewRunServiceClient(conn).WatchRun(w.bearer(operatorToken), &pb.WatchRunRequest{RunId: id})
	require.NoError(t, err)
	w.json(3, "approve", id)
	w.json(0, "approve", id)

	var states []string
	for event, err := watch.Recv(); !errors.Is(err, io.EOF); event, err = watch.Recv() {
		require.NoError(t, err)
		if event.GetRun() != nil {
			states = append(states, strings.TrimPrefix(event.GetRun().GetState().String(), "RUN_STATE_"))
		}
	}
	require.Equal(t, "PREPARING PLANNING AWAITING_PLAN_APPROVAL EXECUTING VERIFYING AWAITING_DIFF_APPROVAL DELIVERING SUCCEEDED",
		strings.Join(slices.Compact(states), " "))
}

func TestAFinishedRunIsRemovedAndOneThatWaitsNever(t *testing.T) {
	w := newWorld(t, greeting, greet())
	w.model.Add(script{Planner: greet().Planner})
	server, address := w.startServer("--retention", "1ms")
	api, ctx := w.dial(address)
	waiting, ended := w.json(3, "run", "Greet").GetId(), w.json(3, "run", "Greet").GetId()
	w.cli("list").exits(0).says(ended)
	require.Equal(t, "OK", refusal(api.CancelRun(ctx, &pb.CancelRunRequest{RunId: ended})))
	server.await(`run removed" run=` + ended)
	w.cli("show", ended).exits(2).says("there is no run")
	require.NotContains(t, w.cli("list").exits(0).says(waiting).stdout, ended)

	require.NoError(t, os.RemoveAll(filepath.Join(w.home, ".local/share/greenlight/sources")))
	require.NotNil(t, w.json(3, "approve", waiting).GetDiff(), "the source that they shared is still stored")
}
