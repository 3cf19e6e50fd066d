package tests

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/emptypb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/testbed"
)

// invoke makes any call with one request, and awaits its first answer.
func invoke(ctx context.Context, conn *grpc.ClientConn, method protoreflect.MethodDescriptor, request proto.Message) (any, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true},
		fmt.Sprintf("/%s/%s", method.Parent().FullName(), method.Name()))
	if err == nil {
		// The answer tells of these two's errors.
		_ = stream.SendMsg(request)
		_ = stream.CloseSend()
		err = stream.RecvMsg(new(emptypb.Empty))
	}
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	return nil, err
}

func TestEveryCallForEveryRoleAndAForeignTenant(t *testing.T) {
	w := newWorld(t, nil, script{})
	conn := w.connect(w.useServer("gateway", "--nats", startNATS(t)))
	callers := []struct{ name, token string }{
		{"nobody", ""},
		{"viewer", w.token("viewer", "viewer", "--tenant", "red")},
		{"submitter", w.token("other", "submitter", "--tenant", "red")},
		{"the run's submitter", w.token("owner", "submitter", "--tenant", "red")},
		{"approver", w.token("approver", "approver", "--tenant", "red")},
		{"admin", w.token("admin", "admin", "--tenant", "red")},
		{"a foreign admin of the submitter's name", w.token("owner", "admin", "--tenant", "blue")},
		{"operator", operatorToken},
	}
	// A run that no worker takes waits at no gate, so a decision that is let in fails on the run's state.
	const (
		who   = "Unauthenticated"
		role  = "PermissionDenied ROLE"
		gone  = "NotFound"
		state = "FailedPrecondition"
		bad   = "InvalidArgument"
		ok    = "OK"
	)
	type row struct {
		request func(run, token string) proto.Message
		want    [8]string
	}
	read, decide := [8]string{who, ok, ok, ok, ok, ok, gone, ok}, [8]string{who, role, role, role, state, state, gone, state}
	table := map[protoreflect.Name]row{
		"UploadSource": {
			func(_, _ string) proto.Message { return &pb.UploadSourceRequest{Data: []byte("no archive")} },
			[8]string{who, role, bad, bad, role, bad, bad, bad},
		},
		"CreateRun": {func(_, _ string) proto.Message { return question() }, [8]string{who, role, ok, ok, role, ok, ok, ok}},
		"ListRuns":  {func(_, _ string) proto.Message { return &pb.ListRunsRequest{} }, [8]string{who, ok, ok, ok, ok, ok, ok, ok}},
		"GetRun":    {func(run, _ string) proto.Message { return &pb.GetRunRequest{RunId: run} }, read},
		"WatchRun":  {func(run, _ string) proto.Message { return &pb.WatchRunRequest{RunId: run} }, read},
		"DownloadArtifact": {func(run, _ string) proto.Message {
			return &pb.DownloadArtifactRequest{RunId: run, Artifact: pb.Artifact_ARTIFACT_PATCH}
		}, read},
		"Approve": {func(run, _ string) proto.Message { return &pb.ApproveRequest{RunId: run, ApprovalId: "a"} }, decide},
		"Revise": {func(run, _ string) proto.Message {
			return &pb.ReviseRequest{RunId: run, ApprovalId: "a", Message: "No"}
		}, [8]string{who, role, role, state, state, state, gone, state}},
		"PatchRun": {
			func(run, _ string) proto.Message {
				return &pb.PatchRunRequest{RunId: run, Seen: &pb.PatchRunRequest_ApprovalId{ApprovalId: "a"}}
			},
			[8]string{who, role, role, state, state, state, gone, state},
		},
		"RestoreRevision": {
			func(run, _ string) proto.Message {
				return &pb.RestoreRevisionRequest{RunId: run, Seen: &pb.RestoreRevisionRequest_ApprovalId{ApprovalId: "a"}, Revision: 1}
			},
			[8]string{who, role, role, state, state, state, gone, state},
		},
		"GetFile": {
			func(run, _ string) proto.Message { return &pb.GetFileRequest{RunId: run, Path: "a"} },
			[8]string{who, role, role, state, state, state, gone, state},
		},
		"Reject": {func(run, _ string) proto.Message { return &pb.RejectRequest{RunId: run, ApprovalId: "a"} }, decide},
		"ForkRun": {
			func(run, _ string) proto.Message { return &pb.ForkRunRequest{RunId: run} },
			[8]string{who, role, state, state, role, state, gone, state},
		},
		"GetDrift": {
			func(run, _ string) proto.Message { return &pb.GetDriftRequest{RunId: run} },
			[8]string{who, state, state, state, state, state, gone, state},
		},
		"RefreshRun": {
			func(run, _ string) proto.Message { return &pb.RefreshRunRequest{RunId: run} },
			[8]string{who, role, role, state, state, state, gone, state},
		},
		"WhoAmI":         {func(_, _ string) proto.Message { return &pb.WhoAmIRequest{} }, [8]string{who, ok, ok, ok, ok, ok, ok, ok}},
		"WatchInbox":     {func(_, _ string) proto.Message { return &pb.WatchInboxRequest{} }, [8]string{who, ok, ok, ok, ok, ok, ok, ok}},
		"GetEvidenceKey": {func(_, _ string) proto.Message { return &pb.GetEvidenceKeyRequest{} }, [8]string{who, ok, ok, ok, ok, ok, ok, ok}},
		"TellRun": {
			func(run, _ string) proto.Message { return &pb.TellRunRequest{RunId: run, Text: "Be brief"} },
			[8]string{who, role, role, ok, ok, ok, gone, ok},
		},
		"FollowUpRun": {
			func(run, _ string) proto.Message { return &pb.FollowUpRunRequest{RunId: run, Task: "More"} },
			[8]string{who, role, state, state, role, state, gone, bad},
		},
		"CancelRun": {
			func(run, _ string) proto.Message { return &pb.CancelRunRequest{RunId: run} },
			[8]string{who, role, role, ok, ok, ok, gone, ok},
		},
		"ContinueRun": {
			func(run, _ string) proto.Message { return &pb.ContinueRunRequest{RunId: run} },
			[8]string{who, role, role, state, state, state, gone, state},
		},
		"CreateToken": {func(_, _ string) proto.Message {
			return &pb.CreateTokenRequest{Name: "new", Tenant: "red", Roles: []pb.Role{pb.Role_ROLE_ADMIN}}
		}, [8]string{who, role, role, role, role, ok, role, ok}},
		"ListTokens": {func(_, _ string) proto.Message { return &pb.ListTokensRequest{} }, [8]string{who, role, role, role, role, ok, ok, ok}},
		"RevokeToken": {
			func(_, token string) proto.Message { return &pb.RevokeTokenRequest{TokenId: token} },
			[8]string{who, role, role, role, role, ok, gone, ok},
		},
		"Backup": {func(_, _ string) proto.Message { return &pb.BackupRequest{} }, [8]string{who, role, role, role, role, role, role, ok}},
		"RotateEvidenceKey": {func(_, _ string) proto.Message {
			return &pb.RotateEvidenceKeyRequest{}
		}, [8]string{who, role, role, role, role, role, role, ok}},
	}
	api, admin, owner := pb.NewRunServiceClient(conn), pb.NewAdminServiceClient(conn), w.bearer(callers[3].token)
	for _, file := range []protoreflect.FileDescriptor{pb.File_greenlight_v1_run_service_proto, pb.File_greenlight_v1_admin_service_proto} {
		methods := file.Services().Get(0).Methods()
		for n := range methods.Len() {
			method := methods.Get(n)
			require.Contains(t, table, method.Name())
			for i, caller := range callers {
				run, err := api.CreateRun(owner, question())
				require.NoError(t, err)
				token, err := admin.CreateToken(w.bearer(operatorToken), &pb.CreateTokenRequest{
					Name:   "spare",
					Tenant: "red",
					Roles:  []pb.Role{pb.Role_ROLE_VIEWER},
				})
				require.NoError(t, err)
				request := table[method.Name()].request(run.GetRun().GetId(), token.GetToken().GetId())
				got := refusal(invoke(w.bearer(caller.token), conn, method, request))
				assert.Equal(t, table[method.Name()].want[i], got, "%s by %s", method.Name(), caller.name)
			}
		}
	}

	foreign := w.as(callers[6].token)
	require.Equal(t, 1, strings.Count(foreign.cli("list").exits(0).stdout, "Why?"), "its own run alone")
	require.NotRegexp(t, `\bred\b`, foreign.cli("token", "list").exits(0).says("blue").stdout)
}

func TestATokenIsStoredHashedAndEndsAtOnce(t *testing.T) {
	w := newWorld(t, greeting, greet())
	secret, old := w.token("ci", "submitter,approver"), w.token("old", "viewer", "--lifetime", "1ms") // with no server yet
	server, address := w.startServer()
	w.set("GREENLIGHT_SERVER=" + address)
	w.as(old).cli("list").exits(2).says("the token expired")
	w.as(secret[:len(secret)-4] + "AAAA").cli("list").exits(2).says("does not know that token")
	w.as("").cli("list").exits(2).says("needs a token")

	id := w.as("").json(3, "run", "Greet", "--token-file", w.file("\uFEFF"+secret+"\r\n")).GetId()
	watch, err := pb.NewRunServiceClient(w.connect(address)).WatchRun(w.bearer(secret), &pb.WatchRunRequest{RunId: id})
	for event := new(pb.WatchRunResponse); err == nil && event.GetRun().GetApproval() == nil; {
		event, err = watch.Recv()
	}
	require.NoError(t, err)
	w.cli("token", "revoke", secret).exits(0).says("ci", "submitter,approver")
	w.as(secret).cli("approve", id).exits(2).says("revoked")
	w.json(4, "reject", id)
	require.Equal(t, "Unauthenticated", refusal(watch.Recv()), "an open stream ends too")

	server.stop() // or files come and go under grep
	w.command("grep", "-r", secret, w.home).start().wait().exits(1)
	require.NotContains(t, server.stderr.String(), secret)
}

func TestNobodyApprovesTheirOwnRun(t *testing.T) {
	w := newWorld(t, greeting, greet())
	w.useServer("--no-self-approval")
	author, second, other := w.as(w.token("author", "admin")), w.as(w.token("Author", "approver")), w.as(w.token("other", "approver"))
	id := author.json(3, "run", "Greet", "--auto-approve", "all").GetId()
	for _, code := range []int{3, 0} {
		author.with("GREENLIGHT_USER=other").cli("approve", id).exits(2).says("nobody approves their own run")
		second.cli("approve", id).exits(2).says("nobody approves their own run")
		run := other.json(code, "approve", id)
		require.Regexp(t, `^other via token \w{8}$`, run.GetDecisions()[0].GetActor())
	}
}

func TestASubmitterCannotApproveInAdvance(t *testing.T) {
	w := newWorld(t, greeting, greet())
	w.useServer()
	out := w.as(w.token("ci", "submitter")).cli("run", "Greet", "--auto-approve", "all", "--json").exits(3).says("--auto-approve")
	require.Equal(t, pb.RunState_RUN_STATE_AWAITING_PLAN_APPROVAL, out.run().GetState())
}

func TestTenantsShareNoUploadKeyOrPreparedImage(t *testing.T) {
	w := newWorld(t, greeting, script{}).inDocker(testbed.BareImage)
	api, _ := w.dial(w.useServer())
	red, blue := w.token("a", "admin", "--tenant", "red"), w.token("a", "admin", "--tenant", "blue")
	try := func(token string) *pb.Run { return w.as(token).json(0, "init", "--setup", "true", "--check", "true") }
	first := try(red)
	archive, image := first.GetSource().GetArchive(), first.GetBaseline().GetPreparedImage()

	request := question()
	request.Source = &pb.CreateRunRequest_Upload{
		Upload: &pb.Upload{UploadId: fmt.Sprintf("%s-%d-%s", archive.GetSha256(), archive.GetSize(), strings.Repeat("A", 26))},
	}
	require.Equal(t, "InvalidArgument", refusal(api.CreateRun(w.bearer(blue), request)), "to know a digest is not to have the source")
	require.Equal(t, "OK", refusal(api.CreateRun(w.bearer(red), request)))

	ids := map[string]bool{}
	request.Source, request.IdempotencyKey = nil, "one key"
	for _, token := range []string{red, blue} {
		response, err := api.CreateRun(w.bearer(token), request)
		require.NoError(t, err)
		ids[response.GetRun().GetId()] = true
	}
	require.Len(t, ids, 2)

	require.Equal(t, image, try(red).GetBaseline().GetPreparedImage())
	require.NotEqual(t, image, try(blue).GetBaseline().GetPreparedImage())
	for _, name := range []string{
		testbed.Docker(t, "inspect", "--format", "{{index .RepoTags 0}}", image),
		image,
		strings.TrimPrefix(image, "sha256:")[:12],
	} {
		w.as(blue).cli("ask", "What is in it?", "--image", name).exits(2).says("was made for another run")
	}
}
