package cli

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/greenlight/greenlight/internal/modeltest"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"greenlight": func() { os.Exit(Main("test")) }})
}

// TestScripts runs each file of testdata as a user would type it, with no terminal and in the local sandbox.
// A script starts in a repository of its files under repo/, and greenlight hosts its own gateway.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:   "testdata",
		Setup: setUp,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits":       exits,
			"capture":     capture,
			"model-calls": modelCalls,
		},
	})
}

func setUp(env *testscript.Env) error {
	script, err := readModelScript(env.WorkDir)
	if err != nil {
		return err
	}
	model := modeltest.New(script)
	endpoint := httptest.NewServer(model)
	env.Defer(endpoint.Close)
	env.Values["model"] = model
	env.Setenv("OPENAI_BASE_URL", endpoint.URL)
	env.Setenv("GREENLIGHT_SANDBOX", "local")
	env.Setenv("GREENLIGHT_PROOF_TIME", "0")
	env.Setenv("DOCKER_HOST", "unix://"+filepath.Join(env.WorkDir, "no-engine"))
	env.Setenv("HOME", filepath.Join(env.WorkDir, "home"))
	env.Setenv("GORACE", "halt_on_error=1 atexit_sleep_ms=0")

	env.Cd = filepath.Join(env.WorkDir, "repo")
	if err := os.MkdirAll(env.Cd, 0o755); err != nil {
		return err
	}
	const commit = "git init -q -b main && git add . && git -c user.name=A -c user.email=a@example.com commit -q --allow-empty -m Start"
	git := exec.CommandContext(context.Background(), "sh", "-c", commit)
	git.Dir = env.Cd
	git.Env = env.Vars
	return git.Run()
}

// readModelScript reads a script's model.json. Without one, the model writes hello in the file greeting.
func readModelScript(dir string) (script modeltest.Script, err error) {
	text, err := os.ReadFile(filepath.Join(dir, "model.json"))
	if errors.Is(err, fs.ErrNotExist) {
		plan := modeltest.Plan("The greeting is wrong.", modeltest.Step("Say hello", "greeting"))
		script.Planner = slices.Repeat([]modeltest.Reply{plan}, 5)
		script.Executor = []modeltest.Reply{modeltest.Write("greeting", "hello\n"), modeltest.Finish("done", "Did it.")}
		script.Summary = []modeltest.Reply{{Content: "It says hello now."}}
		return script, nil
	}
	if err != nil {
		return script, err
	}
	err = json.Unmarshal(text, &script)
	return script, err
}

// exits CODE PROGRAM ARGS... runs a program, and expects that exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("the exit code is %d, not %s", code, args[0])
	}
}

// capture NAME PATTERN sets a variable to the pattern's first group in the last command's standard error.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile(args[1]).FindStringSubmatch(ts.ReadFile("stderr"))
	if match == nil {
		ts.Fatalf("nothing matches %s", args[1])
	}
	ts.Setenv(args[0], match[1])
}

// model-calls [MODEL...] expects the calls so far to have named exactly these models.
func modelCalls(ts *testscript.TestScript, _ bool, args []string) {
	var called []string
	for _, request := range ts.Value("model").(*modeltest.Model).Requests("") {
		called = append(called, request.Model)
	}
	if !slices.Equal(called, args) {
		ts.Fatalf("the calls were to %q, not %q", called, args)
	}
}
