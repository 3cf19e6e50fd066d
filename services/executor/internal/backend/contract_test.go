package backend_test

import (
	"archive/tar"
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	guestv1 "github.com/greenlight/greenlight/gen/greenlight/guest/v1"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/testbed"
	"github.com/greenlight/greenlight/services/executor/internal/backend/docker"
	"github.com/greenlight/greenlight/services/executor/internal/backend/local"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

const memory = 256 << 20

func engine(tb testing.TB) *docker.Engine {
	testbed.NeedDocker(tb)
	e := &docker.Engine{Installation: rand.Text(), Limits: docker.Limits{CPUs: 1, Memory: memory, Processes: 256}}
	e.Limits.Optional = testbed.Unlimited()
	tb.Cleanup(e.Close)
	return e
}

// open gives a sandbox in which setup has run.
func open(tb testing.TB, backend sandbox.Backend, image, setup string) *sandbox.Box {
	tb.Helper()
	box, err := backend.Open(tb.Context(), sandbox.Spec{
		Run: "test", Environment: &pb.Environment{Image: image}, Key: testbed.Build() + setup, Progress: func(string, bool) {},
		Prepare: func(ctx context.Context, box *sandbox.Box) error {
			run(tb, box, setup)
			return box.Settle(ctx)
		},
	})
	require.NoError(tb, err)
	tb.Cleanup(box.Close)
	return box
}

func try(tb testing.TB, box *sandbox.Box, command string) *guestv1.Exit {
	tb.Helper()
	exit, err := box.Exec(tb.Context(), sandbox.Command{Shell: command, Timeout: time.Minute, MaxOutput: 1000})
	require.NoError(tb, err)
	return exit
}

func run(tb testing.TB, box *sandbox.Box, command string) string {
	tb.Helper()
	exit := try(tb, box, command)
	require.Zero(tb, exit.GetCode(), "%s: %s", command, exit.GetOutput())
	return strings.TrimSpace(string(exit.GetOutput()))
}

// contract is what every back end does. Each case has a sandbox of its own, whose setup wrote the file "prepared".
var contract = map[string]func(*testing.T, *sandbox.Box){
	"setup's files are there": func(t *testing.T, box *sandbox.Box) {
		require.Equal(t, "yes", run(t, box, "cat prepared && echo spoilt > prepared"))
	},
	"both outputs and the exit code come back": func(t *testing.T, box *sandbox.Box) {
		exit := try(t, box, "echo out; echo err >&2; exit 7")
		require.Equal(t, "7 out\nerr\n", fmt.Sprintf("%d %s", exit.GetCode(), exit.GetOutput()))
	},
	"there is no input, terminal, pager or secret": func(t *testing.T, box *sandbox.Box) {
		require.Equal(t, "cat", run(t, box, "cat; ! test -t 1 && echo $GIT_PAGER$OPENAI_API_KEY"))
	},
	"a flood keeps its head and tail": func(t *testing.T, box *sandbox.Box) {
		out := run(t, box, "echo first; head -c 100000000 /dev/zero; echo last")
		require.Regexp(t, `^first\n\x00{494}\n\[99999011 bytes left out\]\n\x00{495}last$`, out)
	},
	"a timeout kills grandchildren and keeps the output": func(t *testing.T, box *sandbox.Box) {
		testbed.Slow(t, "it waits for a real timeout")
		run(t, box, "sleep 600 & echo $! > older; mkfifo held")
		// The reader sees the end of the pipe only when every process that holds it is dead.
		run(t, box, "(cat held; echo gone > gone) > /dev/null & mkfifo gone")
		const endless = "exec 3> held; echo started; (setsid sleep 600 &); yes > /dev/null"
		exit, err := box.Exec(t.Context(), sandbox.Command{Shell: endless, Timeout: 3 * time.Second, MaxOutput: 1000})
		require.NoError(t, err)
		require.True(t, exit.GetTimedOut())
		require.Equal(t, "started\n", string(exit.GetOutput()))
		require.Equal(t, "gone", run(t, box, "cat gone && kill -0 $(cat older)"))
	},
	"the guest outlives what a command does to it": func(t *testing.T, box *sandbox.Box) {
		try(t, box, "for signal in TERM INT HUP SEGV ABRT QUIT PIPE; do kill -$signal $PPID; done")
		require.Equal(t, "well", run(t, box, "echo well"))
	},
	"a change that keeps size and time is seen": func(t *testing.T, box *sandbox.Box) {
		run(t, box, "echo a > file; touch -t 200101010000 file")
		_, err := box.Scan(t.Context(), []string{"."}, true)
		require.NoError(t, err)
		run(t, box, "echo b > file; touch -t 200101010000 file")
		entries, err := box.Scan(t.Context(), nil, false)
		require.NoError(t, err)
		require.Len(t, entries, 1)
		require.Equal(t, "file", string(entries[0].GetPath()))
	},
	"writes through another link, and folders that come and go, are seen": func(t *testing.T, box *sandbox.Box) {
		run(t, box, "mkdir -p a/b c; echo x > a/b/file; echo x > c/file; ln c/file $HOME/link")
		for _, dirs := range [][]string{{"."}, {"a", "c"}, {"a/b"}} {
			_, err := box.Scan(t.Context(), dirs, true)
			require.NoError(t, err)
		}
		seen := func(command string) (found []string) {
			run(t, box, command)
			entries, err := box.Scan(t.Context(), nil, false)
			require.NoError(t, err)
			for _, entry := range entries {
				found = append(found, fmt.Sprintf("%s %s", entry.GetPath(), strings.TrimPrefix(entry.GetKind().String(), "KIND_")))
			}
			return found
		}
		require.Empty(t, seen("cat c/file"))
		require.Equal(t, []string{"c/file REGULAR"}, seen("echo y > $HOME/link"))
		require.Contains(t, seen("touch a/b/new"), "a/b/new REGULAR")
		require.Subset(t, seen("mv a moved; ln -s moved a"),
			[]string{"a LINK", "moved FOLDER", "a/b ABSENT", "a/b/file ABSENT", "a/b/new ABSENT"})
	},
	"no file is read or written through a link that leads out": func(t *testing.T, box *sandbox.Box) {
		outside := run(t, box, "d=$(mktemp -d); echo kept > $d/file; ln -s $d link; echo $d")
		_, err := box.Read(t.Context(), "link/file", true)
		require.ErrorAs(t, err, new(*sandbox.RefusalError))
		throughLink := func(w *tar.Writer) error { return w.WriteHeader(&tar.Header{Name: "link/file", Mode: 0o644}) }
		require.NoError(t, box.Unpack(t.Context(), nil, throughLink))
		require.Equal(t, "kept", run(t, box, "cat "+outside+"/file"))
	},
	"a closed sandbox is broken": func(t *testing.T, box *sandbox.Box) {
		box.Close()
		_, err := box.Exec(t.Context(), sandbox.Command{Shell: "true", Timeout: time.Minute})
		require.ErrorIs(t, err, sandbox.ErrBroken)
	},
}

func TestContract(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "secret")
	if *podNamespace != "" {
		t.Run("kubernetes", testPods)
	}
	for name, backend := range map[string]func(*testing.T) sandbox.Backend{
		"local":  func(t *testing.T) sandbox.Backend { return local.Backend{Cache: t.TempDir()} },
		"docker": func(t *testing.T) sandbox.Backend { return engine(t) },
	} {
		t.Run(name, func(t *testing.T) {
			backend := backend(t)
			for name, check := range contract {
				t.Run(name, func(t *testing.T) {
					box := open(t, backend, testbed.BareImage, "echo yes > prepared")
					require.Equal(t, "yes", run(t, box, "cat prepared"), "no other sandbox's work shows")
					check(t, box)
				})
			}
		})
	}
}

// BenchmarkCommand compares a command through the guest with a bare `docker exec`.
func BenchmarkCommand(b *testing.B) {
	e := engine(b)
	box := open(b, e, testbed.BareImage, "true")
	id := containers(b, e)
	var own, bare time.Duration
	for b.Loop() {
		start := time.Now()
		run(b, box, "true")
		own += time.Since(start)
		start = time.Now()
		testbed.Docker(b, "exec", id, "sh", "-c", "true")
		bare += time.Since(start)
	}
	b.ReportMetric(own.Seconds()*1e3/float64(b.N), "ms/command")
	b.ReportMetric(float64(bare)/float64(own), "commands/docker-exec")
	b.ReportMetric(0, "ns/op")
}
