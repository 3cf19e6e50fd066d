package tests

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheExampleClientsTakeARunThroughItsGates(t *testing.T) {
	goClient := filepath.Join(t.TempDir(), "client")
	out, err := exec.CommandContext(t.Context(), "go", "build", "-o", goClient, "../examples/client-go").CombinedOutput()
	require.NoError(t, err, "%s", out)
	root, _ := filepath.Abs("..")
	for name, client := range map[string][]string{"Go": {goClient}, "Python": {root + "/bin/venv/bin/python", root + "/examples/client-python/client.py"}} {
		t.Run(name, func(t *testing.T) {
			if _, err := os.Stat(client[0]); err != nil {
				t.Skip("needs Python, and `make bin/venv`")
			}
			w := newWorld(t, greeting, greet())
			w.model.Add(script{Planner: greet().Planner})
			w.useServer()
			answering := func(keys string) outcome {
				p := w.command(client[0], append(client[1:], w.repo.Serve(nil), "Greet")...)
				p.Stdin = strings.NewReader(keys)
				return p.start().wait()
			}
			answering("n\n").exits(1).says("may change: greeting", "the plan was rejected")
			said := strings.Fields(answering("y\ny\n").exits(0).says("+hello", "greenlight fetch").stdout)
			require.Equal(t, "hello\n", w.repo.Show(w.json(0, "fetch", said[len(said)-1]).GetBranch(), "greeting"))
		})
	}
}
