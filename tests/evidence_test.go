package tests

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/evidence"
	"github.com/greenlight/greenlight/internal/testbed"
)

// evidence writes a run's, expects the command to say some things, and returns the file's name.
func (w *world) evidence(run *pb.Run, said ...string) string {
	w.Helper()
	name := filepath.Join(w.TempDir(), "evidence.json")
	w.cli("evidence", run.GetId(), "-o", name).exits(0).says(said...)
	return name
}

// attested reads a file with the installation's key.
func (w *world) attested(name string) *pb.Evidence {
	w.Helper()
	keys, err := evidence.ParseKeys(w.cli("evidence", "--public-key").exits(0).stdout)
	require.NoError(w, err)
	attested, err := evidence.Verify(w.Context(), []byte(w.contentOf(name)), keys[0])
	require.NoError(w, err)
	return attested
}

func (w *world) contentOf(name string) string {
	content, err := os.ReadFile(name)
	require.NoError(w, err)
	return string(content)
}

// stranger has a fresh clone and the public key, and no installation or model.
func (w *world) stranger() *world {
	key, clone := w.cli("evidence", "--public-key").exits(0).stdout, w.TempDir()
	w.repo.Git("clone", "--quiet", "--no-local", "--single-branch", ".", clone)
	other := w.with("HOME="+w.TempDir(), "OPENAI_BASE_URL=", "GREENLIGHT_PUBLIC_KEY="+w.file("\uFEFF"+strings.ReplaceAll(key, "\n", "\r\n")))
	other.repo = w.repo.At(clone)
	return other
}

func (o outcome) rechecked() *pb.Recheck {
	o.Helper()
	result := new(pb.Recheck)
	require.NoError(o, protojson.Unmarshal([]byte(o.stdout), result), o.stderr)
	return result
}

func TestAStrangerRechecksARunThatStartedFromUncommittedWork(t *testing.T) {
	w := on(t, "pytest", fix("pytest"), command(`printf '\0\377' > logo; ln -s logo link; mv old new; chmod +x new`))
	w.repo.Commit(files{"old": "moved\n"})
	w.repo.Write(files{
		"draft":        "\x00\xfe",
		"test_many.py": "import pytest\n@pytest.mark.parametrize('n', range(60))\ndef test_many(n): pass\n",
	})
	run := w.json(0, "run", "Fix the \x1b[2Jtotal", "--auto-approve", "all", "--check", "pytest -q",
		"--check", "test -f draft && test ! -f old -o ! -f new")
	require.Equal(t, []string{"link", "logo", "new", "old", "shop.py"}, w.changed(run))
	file := w.evidence(run, "It holds the uncommitted work that the run started from: draft, test_many.py")
	attested := w.attested(file)
	require.Len(t, attested.GetTests(), 62)
	require.Equal(t, "auto-approve", attested.GetRun().GetDecisions()[1].GetActor())

	other := w.stranger()
	state := func() string {
		return other.command("sh", "-c", `find . "$HOME" "$TMPDIR" -type f -exec cksum {} + | sort`).start().wait().exits(0).stdout
	}
	before := state()
	other.cli("recheck", file).exits(2).says("no image is attested", "--sandbox local") // GREENLIGHT_SANDBOX does not count
	out := other.cli("recheck", file, "--sandbox", "local", "--json").exits(0).says("62 passed", "The evidence holds", `Fix the \x1b[2Jtotal`)
	require.Regexp(t, `(?s)no isolation.*check +pytest -q.*hosts.*running pytest -q`, out.stderr)
	require.True(t, out.rechecked().GetHolds())
	require.Equal(t, before, state())
	other.cli("recheck", file, "--repo", testbed.NewRepo(t, greeting).Dir).exits(2).says("lacks commit", "git fetch")
}

func TestARecheckInAShallowCloneWithSHA256AndASubmodule(t *testing.T) {
	w := newWorld(t, nil, greet())
	w.repo = w.repo.At(t.TempDir())
	part := w.repo.At(t.TempDir())
	for _, repo := range []testbed.Repo{part, w.repo} {
		repo.Git("init", "--quiet", "--object-format=sha256")
		repo.Commit(greeting)
	}
	w.repo.Git("submodule", "add", part.Dir, "part")
	w.repo.Commit(nil)
	w.repo.Write(files{"other": "uncommitted\n"})
	file := w.evidence(w.json(0, "run", "Greet", "--yes", "--check", "grep -q hello greeting && ls part/other"))
	clone := t.TempDir()
	w.repo.Git("clone", "--quiet", "--depth=1", "--recurse-submodules", "file://"+w.repo.Dir, clone)
	w.cli("recheck", file, "--repo", clone, "--sandbox", "local").exits(0)
}

func TestAnInterruptedRecheckLeavesNothingBehind(t *testing.T) {
	w, gate, temp := newWorld(t, greeting, greet()), filepath.Join(t.TempDir(), "gate"), t.TempDir()
	file := w.evidence(w.json(0, "run", "Greet", "--yes", "--check", "cat "+gate+"; grep -q hello greeting"))
	require.NoError(t, syscall.Mkfifo(gate, 0o600))
	p := w.with("TMPDIR="+temp).start("recheck", file, "--sandbox", "local")
	p.await("running cat")
	require.NoError(t, p.Process.Signal(os.Interrupt))
	p.wait().exits(130)
	left, err := os.ReadDir(temp)
	require.NoError(t, err)
	require.Empty(t, left)
}

func TestARecheckFailsWhereTheTestsEndOtherwise(t *testing.T) {
	w, mood := on(t, "pytest", fix("pytest")), filepath.Join(t.TempDir(), "mood")
	w.repo.Commit(files{"test_moody.py": fmt.Sprintf("import pytest\ndef test_moody():\n    exec(open(%q).read())\n", mood)})
	require.NoError(t, os.WriteFile(mood, nil, 0o600))
	file := w.evidence(w.json(0, "run", "Fix the total"))

	require.NoError(t, os.WriteFile(mood, []byte("pytest.skip()"), 0o600))
	result := w.cli("recheck", file, "--sandbox", "local", "--json").exits(1).
		says("test_moody.test_moody: passed in the run, skipped here").rechecked()
	require.Equal(t, []string{"1 test did not end as attested"}, result.GetFaults(), "though the verdict is the same")
	require.NoError(t, os.WriteFile(mood, []byte("assert False"), 0o600))
	w.cli("recheck", file, "--sandbox", "local").exits(1).says("does not hold", "the verdict is not the attested one", "failed here")
}

func TestNothingRunsFromAFileThatIsNotToBeTrusted(t *testing.T) {
	w, trace := newWorld(t, greeting, greet()), filepath.Join(t.TempDir(), "trace")
	w.cli("recheck", w.file("")).exits(2).says("there is no key", "--public-key FILE")
	file := w.evidence(w.json(0, "run", "Greet", "--yes", "--check", "touch "+trace+"; grep -q hello greeting"))
	require.NoError(t, os.Remove(trace))
	recheck := func(args ...string) outcome {
		return w.cli(append([]string{"recheck", "--sandbox", "local"}, args...)...)
	}

	whole := w.contentOf(file)
	for _, altered := range []string{
		"", whole + "\n", whole[:200] + "A" + whole[200:], strings.Replace(whole, "payloadType", "payloadtype", 1),
	} {
		out := recheck(w.file(altered), "--json").exits(1)
		require.Nil(t, out.rechecked().GetRun())
		require.NotContains(t, out.stderr, "Greet")
	}
	_, key, _ := ed25519.GenerateKey(nil)
	otherKey := w.file(evidence.PEM(key))
	recheck(file, "--public-key", otherKey).exits(1).says("the trusted one is")
	for want, lie := range map[string]func(*pb.Evidence){
		"do not give the attested tree": func(e *pb.Evidence) { e.Patch = nil },
		"outside the approved plan": func(e *pb.Evidence) {
			e.Run.Plans[0].Steps[0].Paths, e.Run.Spec.Checks = []string{"other"}, []string{"true"}
		},
	} {
		attested := w.attested(file)
		lie(attested)
		forged, err := evidence.Sign(t.Context(), attested, key)
		require.NoError(t, err)
		recheck(w.file(string(forged)), "--public-key", otherKey).exits(1).says(want)
	}
	recheck(file, "--public-key", file).exits(2).says("no Ed25519 public key")
	recheck(file + ".missing").exits(2).says("no such file")
	recheck(file, "--dry-run").exits(0).says("touch "+trace, "Nothing was run")
	require.NoFileExists(t, trace)
	recheck(file).exits(0)
	require.FileExists(t, trace)
}

func TestWhichRunsHaveEvidence(t *testing.T) {
	t.Parallel()
	t.Run("unfinished, rejected or a question", func(t *testing.T) {
		w := newWorld(t, greeting, greet())
		file, id := filepath.Join(t.TempDir(), "file"), w.json(3, "run", "Greet", "--auto-approve", "plan").GetId()
		w.cli("evidence", id, "-o", file).exits(2).says("has not been approved")
		w.json(4, "reject", id)
		w.cli("evidence", id, "-o", file).exits(2).says("nothing delivered")
		w.model.Add(script{Planner: replies{plan("Look.", step("Look"))}})
		w.cli("evidence", w.json(3, "ask", "Why?").GetId(), "-o", file).exits(2).says("a question")
		require.NoFileExists(t, file)
		w.cli("evidence", id).exits(2).says("-o FILE")
		w.cli("evidence", id, "-o", w.file("mine")).exits(2).says("never overwritten")
	})
	t.Run("unverified", func(t *testing.T) {
		w := newWorld(t, files{"greeting": "bye\n"}, greet())
		w.cli("recheck", w.evidence(w.json(0, "run", "Greet", "--auto-approve", "all"), "had no checks")).exits(1).
			says("give that tree", "had no checks")
	})
	t.Run("nothing to change, in a repository with no commit", func(t *testing.T) {
		w := newWorld(t, nil, doing([]string{"greeting"}))
		w.repo.Write(files{"greeting": "hello\n"})
		w.cli("recheck", w.evidence(w.json(0, "run", "Greet", "--yes", "--check", "grep -q hello greeting")), "--sandbox", "local").exits(0)
	})
	t.Run("changed tests", func(t *testing.T) {
		w := on(t, "pytest", edit("test_shop.py", "== 3", "== -1"))
		file := w.evidence(w.json(0, "approve", w.json(3, "run", "Fix the total").GetId()), "not with the tests as they were")
		w.cli("recheck", file, "--sandbox", "local").exits(0).says("not with the tests as they were", "the diff, by ")
	})
}

func TestTheKeySurvivesAKillAndARestore(t *testing.T) {
	w, backup := newWorld(t, greeting, greet()), filepath.Join(t.TempDir(), "backup")
	server, _ := w.startServer()
	run := w.json(0, "run", "Greet", "--yes")
	w.cli("backup", backup).exits(0) // before anything is signed
	signed := w.contentOf(w.evidence(run))
	require.NoError(t, server.Process.Kill())
	server.wait()
	require.Equal(t, signed, w.contentOf(w.evidence(run)))
	require.NotContains(t, w.cli("token", "list", "--json").exits(0).stdout, `"id"`)

	w.set("GREENLIGHT_DATA_DIR=" + t.TempDir())
	w.cli("restore", backup).exits(0)
	w.useServer()
	viewer := w.as(w.token("viewer", "viewer"))
	require.Equal(t, signed, viewer.cli("evidence", run.GetId(), "-o", "-").exits(0).stdout)
	viewer.cli("recheck", w.file(signed), "--sandbox", "local").exits(0)
	w.as(w.token("admin", "admin", "--tenant", "blue")).cli("evidence", run.GetId(), "-o", "-").exits(2).says("there is no run")
}

func TestARecheckUsesTheVeryImageOrSaysThatItCannot(t *testing.T) {
	w, name := newWorld(t, greeting, greet()), "greenlight-test-"+strings.ToLower(rand.Text())
	w.inDocker(name)
	first := testbed.Derive(t, testbed.BareImage, "touch /first", "ENV A=1")
	id := testbed.Docker(t, "inspect", "--type", "image", "--format", "{{.Id}}", first)
	testbed.Docker(t, "tag", first, name)
	t.Cleanup(func() { testbed.Docker(t, "rmi", name) })
	run := w.json(0, "run", "Greet", "--yes", "--setup", "touch /ready", "--check", "ls /first /ready && grep -q hello greeting")
	require.Equal(t, id, run.GetVerdict().GetChecks().GetBaseImage().GetId())
	file := w.evidence(run)

	testbed.Docker(t, "tag", testbed.BareImage, name)
	require.Empty(t, w.cli("recheck", file, "--json").exits(0).says("image    "+id, "setup    touch /ready").rechecked().GetCaveats())
	testbed.Docker(t, "rmi", first)
	w.cli("recheck", file).exits(2).says("came from no registry", "docker tag", "--unpinned")
	w.cli("recheck", file, "--unpinned").exits(1).says("taken by its name", "the image's id was "+id)
	testbed.Docker(t, "tag", testbed.BareImage, first) // for the clean-up; Podman has removed the image itself
}

func TestARecheckPullsTheImageByItsDigest(t *testing.T) {
	w := newWorld(t, greeting, greet())
	testbed.NeedDocker(t)
	container := testbed.Docker(t, "create", testbed.BareImage, "true")
	layer := w.command("docker", "export", container).start().wait().exits(0).stdout
	testbed.Docker(t, "rm", container)
	served := map[string]string{}
	add := func(content string) (digest string) {
		digest = fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(content)))
		served[digest] = content
		return digest
	}
	const kind = "application/vnd.oci.image."
	config := fmt.Sprintf(`{"os":"linux","architecture":%q,"author":%q,"config":{},"rootfs":{"type":"layers","diff_ids":[%q]}}`,
		testbed.Docker(t, "version", "--format", "{{.Server.Arch}}"), rand.Text(), add(layer))
	manifest := add(fmt.Sprintf(`{"schemaVersion":2,"config":{"mediaType":%q,"digest":%q,"size":%d},`+
		`"layers":[{"mediaType":%q,"digest":%q,"size":%d}]}`,
		kind+"config.v1+json", add(config), len(config), kind+"layer.v1.tar", add(layer), len(layer)))
	served["latest"] = served[manifest]
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", kind+"manifest.v1+json")
		_, _ = io.WriteString(w, served[path.Base(r.URL.Path)])
	}))
	t.Cleanup(registry.Close)
	name := registry.Listener.Addr().String() + "/bare"

	file := w.inDocker(name).evidence(w.json(0, "run", "Greet", "--yes"))
	testbed.Docker(t, "rmi", name)
	require.Empty(t, w.stranger().cli("recheck", file, "--json").exits(0).says("pulling "+name+"@"+manifest).rechecked().GetCaveats())
	testbed.Docker(t, "rmi", name+"@"+manifest)
}

func TestARecheckHasThePlansImageAndSetupAndTheServices(t *testing.T) {
	content := files{"greeting": "bye\n", "Dockerfile": "FROM " + testbed.BareImage + "\n", "greenlight.yaml": "dockerfile: Dockerfile\n" +
		"checks: ['ls /ready && python3 -V && grep -q hello greeting']\nservices:\n  web: {image: '" + testbed.BareImage +
		"', command: [httpd, -f, -p, '8080'], port: 8080}\n"}
	w := newWorld(t, content, asking(asking(greet(), "image", testbed.FullImage), "setup", "touch /ready")).inDocker("")
	run := w.json(0, "run", "Greet", "--auto-approve", "all")
	file, ids := w.evidence(run), strings.Fields(testbed.Docker(t, "inspect", "--format", "{{.Id}}", testbed.FullImage, testbed.BareImage))
	w.cli("recheck", file).exits(2).says("was built from Dockerfile", "--unpinned")
	result := w.cli("recheck", file, "--unpinned", "--json").exits(0).says("then   "+ids[0], "web: "+ids[1], "then   touch /ready").rechecked()
	require.Equal(t, []string{"the image is built anew from Dockerfile"}, result.GetCaveats())
}
