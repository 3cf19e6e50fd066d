package tests

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestABadImageNameIsRefusedBeforeAnyModelCall(t *testing.T) {
	w := newWorld(t, greeting, greet()).inDocker("")
	w.cli("run", "Greet", "--image", "Python 3").exits(2).says("not an image name")
	require.Empty(t, w.model.Requests(""))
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

func TestDoctorFindsTheEngine(t *testing.T) {
	w := newWorld(t, nil, script{Summary: replies{use("read_file", "path", "README.md")}}).inDocker("")
	w.cli("doctor").exits(0).says("✓ git", "✓ engine", "✓ endpoint", "✓ tool calling")
}

func TestTheDemoRunsWithNoKeyAndNoEngine(t *testing.T) {
	t.Parallel()
	demo := exec.CommandContext(t.Context(), "go", "run", "./examples/demo", "-example", "shop-python", "-greenlight", program)
	demo.Dir = ".."
	demo.Env = append(os.Environ(), "OPENAI_API_KEY=", "OPENAI_BASE_URL=", "ANTHROPIC_API_KEY=")
	demo.Env = append(demo.Env, "DOCKER_HOST=unix:///no/such/socket", "TMPDIR="+t.TempDir())
	out, err := demo.CombinedOutput()
	require.NoError(t, err, "%s", out)
	require.Regexp(t, `(?s)replies are recorded.*local sandbox.*Succeeded.*\+ .*>= FREE_SHIPPING_FROM`, string(out))
}
