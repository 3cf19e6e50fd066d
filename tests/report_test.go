package tests

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/testbed"
)

// trajectory gives a run's export, as text and as entries.
func (w *world) trajectory(id string) (text string, entries []*pb.TrajectoryEntry) {
	w.Helper()
	text = w.cli("show", id, "--trajectory").exits(0).stdout
	for line := range strings.Lines(text) {
		entry := new(pb.TrajectoryEntry)
		require.NoError(w, protojson.Unmarshal([]byte(line), entry), line)
		entries = append(entries, entry)
	}
	return text, entries
}

func TestTheReportOfARunThatWasKilled(t *testing.T) {
	s, arrived := halfway()
	w := newWorld(t, greeting, s)
	first := w.start("run", "Greet <b>them</b>", "--yes")
	id := first.await(`Run (\w+)`)[1]
	testbed.Receive(t, arrived)
	require.NoError(t, first.Process.Kill())
	first.wait()
	before, _ := w.trajectory(id)
	w.cli("show", id, "--html").exits(0).says("Not yet recorded", "echo hello &gt;&gt; greeting")

	run := w.json(0, "watch", id)
	after, entries := w.trajectory(id)
	require.True(t, strings.HasPrefix(after, before), "a trajectory only grows")
	var (
		executor []string
		tokens   uint64
	)
	for _, entry := range entries {
		tokens += entry.GetReply().GetUsage().GetInputTokens()
		if m := entry.ProtoReflect(); entry.GetRole() == "executor" {
			executor = append(executor, string(m.WhichOneof(m.Descriptor().Oneofs().Get(0)).Name()))
		}
	}
	require.Equal(t, strings.Fields("work prompt prompt reply tool_result work prompt reply work"), executor)
	require.Equal(t, run.GetUsage().GetInputTokens(), tokens)
	require.Equal(t, pb.RunState_RUN_STATE_SUCCEEDED, entries[len(entries)-1].GetState().GetState())

	name := filepath.Join(t.TempDir(), "report.html")
	require.Empty(t, w.cli("show", id, "--html", "-o", name).exits(0).stdout)
	page, err := os.ReadFile(name)
	require.NoError(t, err)
	outcome{T: t, stdout: string(page)}.says("<h1>Greet &lt;b&gt;them&lt;/b&gt;</h1>", "<h2>Passed</h2>", "It says hello now.",
		"Interrupted", "failed with exit code 1", `<td class="line added">hello</td>`)
	require.NotContains(t, string(page), w.repo.Dir)
}

func TestAViewerGetsTheReportOfAQuestionAndAnotherTenantDoesNot(t *testing.T) {
	s := doing(nil)
	s.Summary = replies{{Content: "It says bye."}}
	w := newWorld(t, greeting, s)
	conn := w.connect(w.useServer("--sandbox", "local"))
	owner := w.token("owner", "admin", "--tenant", "red")
	viewer := w.token("viewer", "viewer", "--tenant", "red")
	stranger := w.token("stranger", "admin", "--tenant", "blue")
	w.set("GREENLIGHT_TOKEN=" + owner)
	id := w.json(0, "ask", "What does it say?", "--yes").GetId()
	w.set("GREENLIGHT_TOKEN=" + viewer)
	w.cli("show", id, "--html").exits(0).says("<h2>Answer", "It says bye.", "finish_step")

	request := &pb.DownloadArtifactRequest{RunId: id, Artifact: pb.Artifact_ARTIFACT_TRAJECTORY}
	stream, err := pb.NewRunServiceClient(conn).DownloadArtifact(w.bearer(stranger), request)
	require.NoError(t, err)
	_, err = stream.Recv()
	require.Equal(t, codes.NotFound, status.Code(err))
}
