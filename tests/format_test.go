package tests

import (
	"cmp"
	"errors"
	"flag"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/testbed"
)

var keepData = flag.String("keep-data", "", "a new `file` in testdata/stored, for a data folder that this build writes")

// TestWriteAndOpenADataFolder shows that this build's own data passes the test that every later one must pass on it.
func TestWriteAndOpenADataFolder(t *testing.T) {
	s, arrived := halfway()
	held, racing := stall(done)
	patched, succeeded, atDiff := greet().Executor, greet().Executor, greet().Executor
	question := replies{use("ask_user", "question", "Whom shall I greet?")}
	outOfCalls := greet().Executor[:1]
	attempts := replies{atOnce("hello\n"), held}
	s.Executor = slices.Concat(patched, question, succeeded, atDiff, outOfCalls, s.Executor, attempts)
	s.Planner = slices.Repeat(s.Planner, 11)
	s.Summary = slices.Repeat(s.Summary, 3)
	w, dir := newWorld(t, greeting, s), t.TempDir()
	w.set("GREENLIGHT_DATA_DIR="+filepath.Join(dir, "data"), "GREENLIGHT_USER=tester", "GREENLIGHT_REPO="+w.repo.Serve(nil),
		"GREENLIGHT_RETENTION=0")
	server, _ := w.startServer()
	ids := map[string]string{
		"patched":   w.json(3, "run", "Greet", "--auto-approve", "plan").GetId(),
		"question":  w.json(3, "run", "Greet", "--yes").GetId(),
		"succeeded": w.json(0, "run", "Greet", "--yes", "--label", "team=red").GetId(),
		"plan":      w.json(3, "run", "Greet").GetId(),
		"rejected":  w.json(4, "reject", w.json(3, "run", "Greet").GetId()).GetId(),
		"diff":      w.json(3, "run", "Greet", "--auto-approve", "plan").GetId(),
		"attention": w.json(3, "run", "Greet", "--yes", "--max-model-calls", "2").GetId(),
		"working":   strings.TrimSpace(w.cli("run", "Greet", "--yes", "--detach").exits(0).stdout),
	}
	testbed.Receive(t, arrived)
	w.cli("tell", ids["working"], "Be brief").exits(0)
	w.cli("revise", ids["patched"], "--patch", w.file("--- a/greeting\n+++ b/greeting\n@@ -1 +1 @@\n-hello\n+hello, you\n")).exits(3)
	ids["followup"] = w.json(3, "followup", ids["succeeded"], "Greet again", "--auto-approve", "none").GetId()
	_, batched := w.batch(3, w.tasks("a"), "--name", "stored", "--budget-tokens", "900000")
	ids["batched"] = batched["a"].GetId()
	ids["fork"] = w.json(3, "fork", ids["succeeded"], "--step", "1", "-m", "Look again", "--auto-approve", "none").GetId()
	race := w.start("run", "Greet", "--yes", "--attempts", "2")
	ids["attempts"] = race.await(`Run (\w{12})`)[1]
	testbed.Receive(t, racing)
	race.await(`\[\d\] .*passed`)
	require.NoError(t, race.Process.Kill())
	w.cli("evidence", ids["succeeded"], "-o", filepath.Join(dir, "evidence")).exits(0)
	kept := files{"token": w.token("viewer", "viewer")}
	for name, id := range ids {
		kept[name+".json"] = w.cli("show", id, "--json").exits(0).stdout
	}
	w.repo.At(dir).Write(kept)
	w.cli("backup", filepath.Join(dir, "backup")).exits(0)
	require.NoError(t, server.Process.Kill())
	server.wait()
	archive := cmp.Or(*keepData, filepath.Join(t.TempDir(), "data.tar.gz"))
	out, err := exec.CommandContext(t.Context(), "tar", "-czf", archive, "--exclude=data/sources", "--exclude=data/cache",
		"--exclude=host.json", "--exclude=*.sock", "-C", dir, ".").CombinedOutput()
	require.NoError(t, err, "%s", out)
	openStored(t, archive)
}

func TestTheDataOfEveryReleaseOpens(t *testing.T) {
	archives, _ := filepath.Glob("testdata/stored/*.tar.gz")
	require.NotEmpty(t, archives)
	for _, archive := range archives {
		t.Run(filepath.Base(archive), func(t *testing.T) {
			t.Parallel()
			openStored(t, archive)
		})
	}
}

// openStored finds each run as it was, in the folder and in its backup, and takes those that had not ended to a branch.
func openStored(t *testing.T, archive string) {
	for _, from := range []string{"data", "backup"} {
		t.Run(from, func(t *testing.T) {
			dir := t.TempDir()
			w := newWorld(t, greeting, script{
				Executor: slices.Concat(replies{done, done, done, done}, greet().Executor, greet().Executor),
				Summary:  slices.Repeat(greet().Summary, 6),
			})
			require.NoError(t, exec.CommandContext(t.Context(), "tar", "-xzf", archive, "-C", dir).Run())
			if from == "backup" {
				w.cli("restore", filepath.Join(dir, from)).exits(0)
			} else {
				w.set("GREENLIGHT_DATA_DIR=" + filepath.Join(dir, from))
			}
			id := map[string]string{}
			shown, _ := filepath.Glob(filepath.Join(dir, "*.json"))
			for _, file := range shown {
				name := strings.TrimSuffix(filepath.Base(file), ".json")
				text, err := os.ReadFile(file)
				was := new(pb.Run)
				require.NoError(t, errors.Join(err, protojson.Unmarshal(text, was)))
				id[name] = was.GetId()
				is := w.json(0, "show", was.GetId())
				if was.GetVerdict() != nil && was.GetRevisions() == nil { // formats 1 and 2 listed none
					require.Len(t, is.GetRevisions(), 1, name)
					require.Equal(t, was.GetDiff().GetTree(), is.GetRevisions()[0].GetTree(), name)
					is.Revisions = nil
				}
				if was.GetApproval() != nil { // its text is made anew for each answer, and may be reworded
					require.NotEmpty(t, is.GetApproval().GetText(), name)
					is.Approval.Text = was.GetApproval().GetText()
				}
				was.Drift, is.Drift = nil, nil // it is not stored
				require.True(t, proto.Equal(was, is), "%s was %v\nand is %v", name, was, is)
			}
			require.Equal(t, id["succeeded"], w.attested(filepath.Join(dir, "evidence")).GetRun().GetId())
			w.cli("list", "--label", "team=red").exits(0).says(id["succeeded"])
			w.useServer()
			w.with("GREENLIGHT_TOKEN_FILE=" + filepath.Join(dir, "token")).cli("list").exits(0).says(slices.Collect(maps.Values(id))...)
			w.cli("watch", id["working"]).exits(0).says("echo hello >> greeting")
			w.cli("watch", id["attempts"]).exits(0).says("is kept")
			w.cli("approve", id["fork"]).exits(3)
			w.cli("approve", id["fork"]).exits(0)
			w.cli("continue", id["attention"], "--max-model-calls", "20").exits(0)
			w.cli("approve", id["diff"]).exits(0)
			w.cli("approve", id["plan"]).exits(3)
			w.cli("approve", id["plan"]).exits(0)
			for name, want := range map[string]string{
				"succeeded": "hello\n",
				"plan":      "hello\n",
				"diff":      "hello\n",
				"attention": "hello\n",
				"working":   "bye\nhello\n",
				"fork":      "hello\n",
				"attempts":  "hello\n",
			} {
				require.Equal(t, want, w.repo.Show(w.json(0, "fetch", id[name]).GetBranch(), "greeting"), name)
			}
			if id["patched"] != "" {
				w.finishRunsOfFormat3(id)
			}
		})
	}
}

// finishRunsOfFormat3 goes on with what earlier formats could not hold.
func (w *world) finishRunsOfFormat3(id map[string]string) {
	require.EqualValues(w, 1, w.json(0, "show", id["working"]).GetMessagesRead())
	w.cli("batches", "show", "stored").exits(0).says(id["batched"])
	w.cli("continue", id["question"], "-m", "Everyone").exits(0)
	require.Contains(w, w.told("executor"), "Everyone")

	w.cli("diff", id["patched"]).exits(0).says("+hello, you")
	w.cli("revise", id["patched"], "--revision", "1").exits(3)
	require.Equal(w, "hello\n", w.repo.Show(w.json(0, "approve", id["patched"]).GetBranch(), "greeting"))
}
