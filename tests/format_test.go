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
	s.Planner = slices.Repeat(s.Planner, 7)
	s.Executor = slices.Concat(greet().Executor, greet().Executor, greet().Executor[:1], s.Executor, replies{atOnce("hello\n"), held})
	s.Summary = slices.Repeat(s.Summary, 2)
	w, dir := newWorld(t, greeting, s), t.TempDir()
	w.set("GREENLIGHT_DATA_DIR="+filepath.Join(dir, "data"), "GREENLIGHT_USER=tester", "GREENLIGHT_REPO="+w.repo.Serve(nil),
		"GREENLIGHT_RETENTION=0")
	server, _ := w.startServer()
	ids := map[string]string{
		"succeeded": w.json(0, "run", "Greet", "--yes", "--label", "team=red").GetId(),
		"plan":      w.json(3, "run", "Greet").GetId(),
		"rejected":  w.json(4, "reject", w.json(3, "run", "Greet").GetId()).GetId(),
		"diff":      w.json(3, "run", "Greet", "--auto-approve", "plan").GetId(),
		"attention": w.json(3, "run", "Greet", "--yes", "--max-model-calls", "2").GetId(),
		"working":   strings.TrimSpace(w.cli("run", "Greet", "--yes", "--detach").exits(0).stdout),
	}
	testbed.Receive(t, arrived)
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
				Executor: replies{done, done, done, done, write("greeting", "hello\n"), done},
				Summary:  slices.Repeat(greet().Summary, 5),
			})
			require.NoError(t, exec.CommandContext(t.Context(), "tar", "-xzf", archive, "-C", dir).Run())
			if from == "backup" {
				w.cli("restore", filepath.Join(dir, from)).exits(0)
			} else {
				w.set("GREENLIGHT_DATA_DIR=" + filepath.Join(dir, from))
			}
			id := map[string]string{}
			for _, name := range []string{"succeeded", "plan", "rejected", "diff", "attention", "working", "fork", "attempts"} {
				text, err := os.ReadFile(filepath.Join(dir, name+".json"))
				was := new(pb.Run)
				require.NoError(t, errors.Join(err, protojson.Unmarshal(text, was)))
				id[name] = was.GetId()
				is := w.json(0, "show", was.GetId())
				if was.GetVerdict() != nil && was.GetRevisions() == nil { // formats 1 and 2 listed none
					require.Len(t, is.GetRevisions(), 1, name)
					require.Equal(t, was.GetDiff().GetTree(), is.GetRevisions()[0].GetTree(), name)
					is.Revisions = nil
				}
				require.True(t, proto.Equal(was, is), name)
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
		})
	}
}
