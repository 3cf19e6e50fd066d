// Package testbed gives tests the real parts that they run on: NATS, git and Docker.
package testbed

import (
	"bytes"
	"crypto/rand"
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/git"
	"github.com/greenlight/greenlight/internal/source"
	"github.com/greenlight/greenlight/internal/tree"
)

// The images that `make test-images` builds.
const (
	// FullImage is Debian with bash, git, Go, Node, Python and pytest.
	FullImage = "greenlight-test-full:1"
	// BareImage is busybox alone.
	BareImage = "greenlight-test-bare:1"
)

var missingImages = sync.OnceValue(func() error {
	return exec.Command("docker", "image", "inspect", FullImage, BareImage).Run()
})

// Slow leaves a test out of the quick tier, which `go test -short` runs.
func Slow(tb testing.TB, why string) {
	tb.Helper()
	if testing.Short() {
		tb.Skip("slow: " + why)
	}
}

// NeedDocker skips a test in the quick tier, and unless an engine with the test images answers.
func NeedDocker(tb testing.TB) {
	tb.Helper()
	Slow(tb, "it starts containers")
	if missingImages() != nil {
		tb.Skip("needs a Docker engine, and `make test-images`")
	}
}

// Docker runs the docker command, and returns what it prints.
func Docker(tb testing.TB, args ...string) string {
	tb.Helper()
	var said bytes.Buffer
	command := exec.Command("docker", args...) //nolint:noctx // it also cleans up, after the test's context has ended
	command.Stderr = &said
	out, err := command.Output()
	require.NoError(tb, err, "docker %v: %s", args, &said)
	return strings.TrimSpace(string(out))
}

// DockerHost is the address of the engine that the docker command uses.
func DockerHost(tb testing.TB) string {
	tb.Helper()
	return Docker(tb, "context", "inspect", "--format", "{{.Endpoints.docker.Host}}")
}

// Bus starts an embedded, synced NATS server that lasts as long as the test.
func Bus(tb testing.TB) *bus.Bus {
	tb.Helper()
	server, err := bus.Embed(tb.TempDir())
	require.NoError(tb, err)
	conn, err := nats.Connect("", nats.InProcessServer(server))
	require.NoError(tb, err)
	tb.Cleanup(func() {
		conn.Close()
		server.Close()
	})
	b, err := bus.Create(tb.Context(), conn, 1)
	require.NoError(tb, err)
	return b
}

// Files are contents by path. A content that starts with "-> " makes a link, and one with "#!" a program.
type Files map[string]string

// A Repo is a git repository in a temporary folder.
type Repo struct {
	Dir string
	tb  testing.TB
}

// NewRepo makes a repository on the branch main. If there are files, they are its first commit.
func NewRepo(tb testing.TB, files Files) Repo {
	tb.Helper()
	dir, err := filepath.EvalSymlinks(tb.TempDir())
	require.NoError(tb, err)
	r := Repo{dir, tb}
	r.Git("init", "--quiet", "--initial-branch=main")
	if len(files) > 0 {
		r.Commit(files)
	}
	return r
}

// At is the checkout in another folder, such as a clone.
func (r Repo) At(dir string) Repo { return Repo{dir, r.tb} }

// Git runs git with no configuration but the repository's, and returns what it prints.
func (r Repo) Git(args ...string) string {
	r.tb.Helper()
	out, err := git.Repo{Dir: r.Dir}.Isolated().As("Test", "test@localhost", time.Unix(1e9, 0)).
		Run(r.tb.Context(), append([]string{"-c", "protocol.file.allow=always"}, args...)...)
	require.NoError(r.tb, err)
	return out
}

// Show returns the bytes of a file at a revision.
func (r Repo) Show(revision, path string) string {
	r.tb.Helper()
	var out strings.Builder
	require.NoError(r.tb, git.Repo{Dir: r.Dir}.Pipe(r.tb.Context(), nil, &out, "cat-file", "blob", revision+":"+path))
	return out.String()
}

// Write puts files in the checkout.
func (r Repo) Write(files Files) {
	r.tb.Helper()
	for name, content := range files {
		name = filepath.Join(r.Dir, name)
		require.NoError(r.tb, os.MkdirAll(filepath.Dir(name), 0o755))
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			require.NoError(r.tb, os.Symlink(target, name))
		} else if strings.HasPrefix(content, "#!") {
			require.NoError(r.tb, os.WriteFile(name, []byte(content), 0o755))
		} else {
			require.NoError(r.tb, os.WriteFile(name, []byte(content), 0o644))
		}
	}
}

// Commit writes files, and commits everything, ignored or not.
func (r Repo) Commit(files Files) {
	r.tb.Helper()
	r.Write(files)
	r.Git("add", "--all", "--force")
	r.Git("commit", "--quiet", "-m", "Add files")
}

// Archive takes the checkout as a run would.
func (r Repo) Archive(options source.Options) (*tree.Archive, error) {
	r.tb.Helper()
	file, err := os.Create(filepath.Join(r.tb.TempDir(), "archive.zip"))
	require.NoError(r.tb, err)
	defer file.Close()
	if err := source.Folder(r.tb.Context(), r.Dir, options, file); err != nil {
		return nil, err
	}
	archive, err := tree.OpenArchive(file.Name())
	require.NoError(r.tb, err)
	r.tb.Cleanup(archive.Close)
	return archive, nil
}

// View gives files as a run's base, with no change on top.
func View(tb testing.TB, files Files) *tree.View {
	tb.Helper()
	archive, err := NewRepo(tb, files).Archive(source.Options{})
	require.NoError(tb, err)
	return tree.NewView(archive, nil)
}

// Receive awaits a value. The time limit only turns a hang into a failure.
func Receive[T any](tb testing.TB, from <-chan T) T {
	tb.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(5 * time.Minute):
		tb.Fatal("nothing arrived")
		return *new(T)
	}
}

// Build differs between test processes, so that none finds an image that older code prepared.
var Build = sync.OnceValue(rand.Text)

// Derive makes an image from another, by a shell command and a Dockerfile instruction.
func Derive(tb testing.TB, from, command, change string) string {
	tb.Helper()
	name := "greenlight-test-" + strings.ToLower(rand.Text())
	// The docker command sends a limit of zero for none, which Podman takes for one process.
	Docker(tb, "run", "--network=none", "--pids-limit=256", "--name", name, from, "sh", "-ec", command)
	Docker(tb, "commit", "--change", change, name, name)
	Docker(tb, "rm", name)
	tb.Cleanup(func() { Docker(tb, "rmi", name) })
	return name
}

// Seed makes a property test try the same cases each time, unless -rapid.seed asks for others.
func Seed(tb testing.TB, cases int) {
	tb.Helper()
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		require.NoError(tb, errors.Join(
			flag.Set("rapid.seed", "1"),
			flag.Set("rapid.checks", strconv.Itoa(cases)),
			flag.Set("rapid.nofailfile", "true"),
		))
	}
}
