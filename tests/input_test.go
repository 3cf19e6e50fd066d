package tests

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestBadInputGetsOneMessageBeforeAnyModelCall(t *testing.T) {
	for name, c := range map[string]struct {
		args, env []string
		config    string
		docker    bool
		says      []string
	}{
		"no repository":   {args: []string{"Greet", "--repo", "/"}, says: []string{"is not in a git repository", "--repo"}},
		"no key":          {env: []string{"OPENAI_BASE_URL="}, says: []string{"set OPENAI_API_KEY"}},
		"empty task":      {args: []string{" \n"}, says: []string{"the task is empty"}},
		"unknown flag":    {args: []string{"Greet", "--chek", "x"}, says: []string{"unknown flag: --chek", "--help"}},
		"bad variable":    {env: []string{"GREENLIGHT_MAX_PLANS=many"}, says: []string{"GREENLIGHT_MAX_PLANS"}},
		"taken branch":    {args: []string{"Greet", "--branch", "main"}, says: []string{"already exists"}},
		"bad branch":      {args: []string{"Greet", "--branch", "a..b"}, says: []string{"not a valid branch name"}},
		"unknown price":   {args: []string{"Greet", "--max-cost", "1"}, says: []string{"--price scripted=INPUT/OUTPUT"}},
		"misspelt key":    {config: "chekcs: [true]\n", says: []string{`greenlight.yaml: line 1: unknown key "chekcs"; did you mean checks?`}},
		"self approval":   {config: "auto_approve: all\n", says: []string{"a repository cannot set auto_approve"}},
		"failing setup":   {args: []string{"Greet", "--setup", "echo no such package; exit 3"}, says: []string{"failed with exit code 3", "no such package", "--setup"}},
		"no such program": {args: []string{"Greet", "--check", "nosuch -q"}, says: []string{"the sandbox has no nosuch", "--setup"}},
		"bad author":      {args: []string{"Greet", "--author", "me"}, says: []string{"must be a name and an address"}},
		"no remote":       {args: []string{"Greet", "--push"}, says: []string{"no remote origin"}},
		"no engine":       {env: []string{"GREENLIGHT_SANDBOX=docker", "DOCKER_HOST=unix:///no/such/socket"}, says: []string{"no Docker engine answers at unix:///no/such/socket"}},
		"bad image name":  {docker: true, args: []string{"Greet", "--image", "Python 3"}, says: []string{"not an image name"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, greeting, greet())
			if c.docker {
				w.inDocker("")
			}
			if w.set(c.env...); c.config != "" {
				w.repo.Write(files{"greenlight.yaml": c.config})
			}
			if c.args == nil {
				c.args = []string{"Greet"}
			}
			w.cli(append([]string{"run"}, c.args...)...).exits(2).says(c.says...)
			require.Empty(t, w.model.Requests(""))
		})
	}
}

func TestAnUnknownImageIsNamed(t *testing.T) {
	registry := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(registry.Close)
	image := registry.Listener.Addr().String() + "/none:1"
	w := newWorld(t, greeting, greet()).inDocker(image)
	w.cli("run", "Greet").exits(2).says("the image "+image+" is not on this engine and could not be pulled", "--image")
	require.Empty(t, w.model.Requests(""))
}

func TestAWrongKeyIsNamedAndNeverShown(t *testing.T) {
	w := newWorld(t, greeting, script{Planner: replies{{Status: 401, Content: `{"error":{"message":"Incorrect key sk-very-secret"}}`}}})
	w.set("OPENAI_API_KEY=sk-very-secret")
	out := w.cli("run", "Greet", "--json").exits(2).says("Incorrect key", "check OPENAI_API_KEY")
	require.NotContains(t, out.stdout+out.stderr, "sk-very-secret")
}

func TestAFlagBeatsAVariableWhichBeatsTheFile(t *testing.T) {
	w := newWorld(t, files{"greenlight.yaml": "model: from-file\nmax_plans: 5\nmax_tokens: 5000\n"}, greet())
	w.set("GREENLIGHT_MODEL=from-variable", "GREENLIGHT_MAX_PLANS=6")
	spec := w.json(3, "run", "Greet", "--model", "from-flag").GetSpec()
	require.Equal(t, "from-flag 6 5000", fmt.Sprint(spec.GetModel(), " ", spec.GetLimits().GetMaxPlans(), spec.GetLimits().GetMaxTokens()))
	require.Equal(t, "from-flag", w.model.Requests("")[0].Model)
}

func TestDoctor(t *testing.T) {
	w := newWorld(t, nil, script{Summary: replies{use("read_file", "path", "README.md"), {Content: "I cannot."}}}).inDocker("")
	w.cli("doctor").exits(0).says("✓ git", "✓ engine", "✓ endpoint", "✓ tool calling")
	w.set("DOCKER_HOST=unix:///no/such/socket")
	w.cli("doctor").exits(2).says("✗ engine", "✓ endpoint", "✗ tool calling")
}

func TestTheDemoRunsWithNoKeyAndNoEngine(t *testing.T) {
	t.Parallel()
	demo := exec.CommandContext(t.Context(), "go", "run", "./examples/demo", "-example", "shop-python", "-greenlight", program)
	demo.Dir = ".."
	demo.Env = append(os.Environ(), "OPENAI_API_KEY=", "OPENAI_BASE_URL=", "ANTHROPIC_API_KEY=", "DOCKER_HOST=unix:///no/such/socket", "TMPDIR="+t.TempDir())
	out, err := demo.CombinedOutput()
	require.NoError(t, err, "%s", out)
	require.Regexp(t, `(?s)replies are recorded.*local sandbox.*Succeeded.*\+ .*>= FREE_SHIPPING_FROM`, string(out))
}
