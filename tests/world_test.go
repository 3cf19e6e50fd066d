package tests

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/modeltest"
	"github.com/greenlight/greenlight/internal/testbed"
)

type (
	files   = testbed.Files
	script  = modeltest.Script
	replies = []modeltest.Reply
)

var (
	use, plan, step        = modeltest.Use, modeltest.Plan, modeltest.Step
	write, command, finish = modeltest.Write, modeltest.Command, modeltest.Finish
	done                   = finish("done", "Did it.")
)

// A world is one user's machine: a repository, a home folder, and a scripted model.
type world struct {
	*testing.T
	repo  testbed.Repo
	model *modeltest.Model
	home  string
	env   []string
	// raced gives every greenlight process the race detector. Without it, only servers have it.
	raced bool
}

// newWorld runs commands in the local sandbox, which is quick. A test that needs a container calls inDocker.
func newWorld(t *testing.T, content files, replies script) *world {
	t.Parallel()
	w := &world{T: t, repo: testbed.NewRepo(t, content), model: modeltest.New(replies), home: t.TempDir()}
	endpoint := httptest.NewServer(w.model)
	t.Cleanup(endpoint.Close)
	w.env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + w.home, "TMPDIR=" + t.TempDir(), "GORACE=halt_on_error=1 atexit_sleep_ms=0",
		"OPENAI_BASE_URL=" + endpoint.URL, "GREENLIGHT_SANDBOX=local", "GREENLIGHT_PROOF_TIME=0",
		"GOGC=400", // these processes are small and short-lived, so collecting often only costs CPU
	}
	return w
}

func (w *world) set(variables ...string) { w.env = append(w.env, variables...) }

// withRaceDetector is for a test in which a command other than `serve` does several things at once.
func (w *world) withRaceDetector() *world {
	w.raced = true
	return w
}

func (w *world) inDocker(image string) *world {
	testbed.NeedDocker(w)
	w.set("GREENLIGHT_SANDBOX=docker", "GREENLIGHT_IMAGE="+image, "DOCKER_HOST="+testbed.DockerHost(w))
	if testbed.Unlimited() {
		w.set("GREENLIGHT_ALLOW_UNLIMITED=true")
	}
	// Its prepared image is then the test's own.
	w.repo.Git("commit", "--allow-empty", "-m", rand.Text())
	return w
}

// greeting is the smallest project: its check passes once the file says hello.
var greeting = files{"greeting": "bye\n", "other": "untouched\n", "greenlight.yaml": "checks: [grep -q hello greeting]\n"}

// greet is a model that repairs it.
func greet() script {
	return script{
		Planner:  replies{plan("The greeting is wrong.", step("Say hello", "greeting"))},
		Executor: replies{write("greeting", "hello\n"), done},
		Summary:  replies{{Content: "It says hello now."}},
	}
}

// An outcome is how a command ended.
type outcome struct {
	*testing.T
	code           int
	stdout, stderr string
}

func (o outcome) exits(code int) outcome {
	o.Helper()
	require.Equal(o, code, o.code, "stdout:\n%s\nstderr:\n%s", o.stdout, o.stderr)
	return o
}

func (o outcome) says(texts ...string) outcome {
	o.Helper()
	for _, text := range texts {
		require.True(o, strings.Contains(o.stdout+o.stderr, text), "%q is not in:\n%s%s", text, o.stdout, o.stderr)
	}
	return o
}

// run reads the output of --json.
func (o outcome) run() *pb.Run {
	o.Helper()
	run := new(pb.Run)
	require.NoError(o, protojson.Unmarshal([]byte(o.stdout), run), o.stderr)
	return run
}

// A process is a running program whose standard error can be awaited.
type process struct {
	*exec.Cmd
	t      *testing.T
	stdout bytes.Buffer
	stderr transcript
	ended  chan struct{}
	// drain, if set, waits after the program's exit until all that it wrote has been read.
	drain func()
}

func (w *world) command(name string, args ...string) *process {
	p := &process{Cmd: exec.CommandContext(w.Context(), name, args...), t: w.T, ended: make(chan struct{})}
	p.stderr.grown = make(chan struct{}, 1)
	p.Dir = w.repo.Dir
	p.Env = slices.Clone(w.env)
	p.Stdout, p.Stderr = &p.stdout, &p.stderr
	p.Cancel = func() error { return p.Process.Signal(syscall.SIGTERM) }
	p.WaitDelay = 30 * time.Second
	return p
}

func (p *process) start() *process {
	require.NoError(p.t, p.Start())
	go func() {
		_ = p.Wait()
		if p.drain != nil {
			p.drain()
		}
		close(p.ended)
	}()
	p.t.Cleanup(func() {
		<-p.ended
		used := p.ProcessState.UserTime() + p.ProcessState.SystemTime()
		p.t.Logf("%.2fs of CPU: %s %.60q", used.Seconds(), filepath.Base(p.Path), strings.Join(p.Args[1:], " "))
		require.NotContains(p.t, p.stderr.String(), "DATA RACE")
	})
	return p
}

// stop ends a server as its operator would.
func (p *process) stop() outcome {
	require.NoError(p.t, p.Process.Signal(syscall.SIGTERM))
	return p.wait().exits(0)
}

func (p *process) wait() outcome {
	p.t.Helper()
	testbed.Receive(p.t, p.ended)
	return outcome{p.t, p.ProcessState.ExitCode(), p.stdout.String(), p.stderr.String()}
}

// await returns the groups of the next match in what the process says.
func (p *process) await(pattern string) []string {
	p.t.Helper()
	wanted := regexp.MustCompile(pattern)
	ended := false
	for {
		match := p.stderr.next(wanted)
		if match != nil {
			return match
		}
		require.False(p.t, ended, "%v never said %q:\n%s", p.Args, pattern, &p.stderr)
		select {
		case <-p.stderr.grown:
		case <-p.ended:
			ended = true
		case <-time.After(5 * time.Minute):
			ended = true
		}
	}
}

type transcript struct {
	mu    sync.Mutex
	text  string
	read  int
	grown chan struct{}
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text += string(p)
	select {
	case t.grown <- struct{}{}:
	default:
	}
	return len(p), nil
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text
}

func (t *transcript) next(pattern *regexp.Regexp) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	match := pattern.FindStringSubmatch(t.text[t.read:])
	if match != nil {
		t.read += pattern.FindStringIndex(t.text[t.read:])[1]
	}
	return match
}

// greenlight prepares a command of the program under test.
func (w *world) greenlight(args ...string) *process {
	if w.raced || slices.Contains(args, "serve") {
		return w.command(raceProgram(), args...)
	}
	return w.command(program, args...)
}

// start runs greenlight in the background.
func (w *world) start(args ...string) *process { return w.greenlight(args...).start() }

// cli runs greenlight to its end, with no terminal.
func (w *world) cli(args ...string) outcome {
	w.Helper()
	return w.start(args...).wait()
}

// json runs greenlight, expects an exit code, and returns the run that it printed.
func (w *world) json(code int, args ...string) *pb.Run {
	w.Helper()
	return w.cli(append(args, "--json")...).exits(code).run()
}

// told is all that a role's last request held.
func (w *world) told(role string) string {
	w.Helper()
	requests := w.model.Requests(role)
	require.NotEmpty(w, requests, role)
	return requests[len(requests)-1].Text()
}

// changed lists the paths in which a run's branch differs from its base.
func (w *world) changed(run *pb.Run) []string {
	w.Helper()
	return strings.Split(w.repo.Git("diff", "--no-renames", "--name-only", run.GetSource().GetBase(), run.GetBranch()), "\n")
}

func (w *world) containers(run *pb.Run) string {
	return testbed.Docker(w, "ps", "--all", "--quiet", "--filter", "label=greenlight.run="+run.GetId())
}

// stall makes the model hold a reply until its caller has gone, and tells when the request has arrived.
func stall(reply modeltest.Reply) (modeltest.Reply, <-chan struct{}) {
	arrived := make(chan struct{})
	reply.Before = func(r *http.Request) {
		close(arrived)
		<-r.Context().Done()
	}
	return reply, arrived
}

// example gives one of the example projects, and the replies that were recorded for it.
func example(t *testing.T, name string) (content files, recorded script) {
	dir := filepath.Join("..", "examples", name)
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	content = files{}
	for _, entry := range entries {
		if entry.IsDir() {
			continue
		}
		data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		require.NoError(t, err)
		content[entry.Name()] = string(data)
	}
	data, err := os.ReadFile(filepath.Join("..", "examples", "demo", name+".json"))
	require.NoError(t, errors.Join(err, json.Unmarshal(data, &recorded)))
	return content, recorded
}

// file saves content outside the repository, and returns its path.
func (w *world) file(content string) string {
	name := filepath.Join(w.TempDir(), "file")
	require.NoError(w, os.WriteFile(name, []byte(content), 0o600))
	return name
}

// doing is a model with one plan for these paths, which it carries out with these replies.
func doing(paths []string, work ...modeltest.Reply) script {
	return script{
		Planner:  replies{plan("Do it.", step("Do it", paths...))},
		Executor: append(work, done),
		Summary:  replies{{Content: "Done."}},
	}
}

// asking adds to a script's plan what it needs besides paths.
func asking(s script, wish string, value any) script {
	s.Planner[0].Calls[0].Arguments[wish] = value
	return s
}

// trial runs `init`, which tries the environment with no model, and returns what the checks printed.
func (w *world) trial(args ...string) string {
	w.Helper()
	var output string
	for _, result := range w.json(0, append([]string{"init"}, args...)...).GetBaseline().GetResults() {
		output += result.GetOutput()
	}
	return output
}
