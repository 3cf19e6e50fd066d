package tests

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// filesWith names the files below a folder that hold some bytes.
func filesWith(t *testing.T, dir string, wanted []byte) (names []string) {
	require.NoError(t, filepath.WalkDir(dir, func(name string, _ fs.DirEntry, _ error) error {
		content, _ := os.ReadFile(name) // folders and sockets hold nothing
		if bytes.Contains(content, wanted) {
			names = append(names, name)
		}
		return nil
	}))
	return names
}

func TestCodeLeavesTheDataFolderWithItsLastRun(t *testing.T) {
	s := greet()
	s.Planner = slices.Repeat(s.Planner, 3)
	w, dir := newWorld(t, greeting, s), t.TempDir()
	secret := noise(1 << 20) // no archive can compress it, so it is stored as it is
	sample := []byte(secret[1000:1032])
	w.repo.Commit(files{"secret": secret})
	w.set("GREENLIGHT_DATA_DIR=" + dir)
	server, _ := w.startServer("--retention", "1ms")
	first, second := w.json(3, "run", "Greet").GetId(), w.json(3, "run", "Greet").GetId()
	w.json(3, "run", "Greet", "--ref", "HEAD~") // another source, which is stored beside it and stays

	w.cli("reject", first).exits(4)
	server.await("run removed")
	require.NotEmpty(t, filesWith(t, filepath.Join(dir, "sources"), sample), "the second run still needs it")
	require.NotEmpty(t, filesWith(t, filepath.Join(dir, "nats"), sample))

	w.cli("reject", second).exits(4)
	server.await("run removed")
	server.stop()
	require.Empty(t, filesWith(t, dir, sample))
}
