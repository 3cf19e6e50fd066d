package tests

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/greenlight/greenlight/internal/testbed"
)

func TestTheExampleClientsTakeARunThroughItsGates(t *testing.T) {
	t.Parallel()
	root, err := filepath.Abs("..")
	require.NoError(t, err)
	for name, client := range map[string][]string{
		"Go":     {testbed.Compile(t, "examples/client-go")},
		"Python": {root + "/bin/venv/bin/python", root + "/examples/client-python/client.py"},
	} {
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
