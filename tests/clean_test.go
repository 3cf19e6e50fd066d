package tests

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/testbed"
)

func (w *world) hasPreparedImage(run *pb.Run) bool {
	require.NotEmpty(w, run.GetBaseline().GetPreparedImage())
	return exec.CommandContext(w.Context(), "docker", "image", "inspect", run.GetBaseline().GetPreparedImage()).Run() == nil
}

func TestCleanRemovesCachesAndKeepsRuns(t *testing.T) {
	w, dir := newWorld(t, greeting, greet()).inDocker(testbed.BareImage), t.TempDir()
	w.set("GREENLIGHT_DATA_DIR=" + dir)
	run := w.json(3, "run", "Greet")
	require.True(t, w.hasPreparedImage(run))
	require.DirExists(t, filepath.Join(dir, "sources"))

	w.cli("clean").exits(0).says("and 1 prepared image")
	assert.False(t, w.hasPreparedImage(run))
	assert.NoDirExists(t, filepath.Join(dir, "sources"))

	run = w.json(3, "approve", run.GetId())
	require.Equal(t, pb.Outcome_OUTCOME_PASSED, run.GetVerdict().GetOutcome())
	require.NoError(t, os.RemoveAll(dir))
	w.cli("clean").exits(0).says("and 1 prepared image")
	assert.False(t, w.hasPreparedImage(run), "it outlived the data folder")
	assert.NoDirExists(t, dir)
}

func TestCleanTouchesOnlyADataFolderThatIsFree(t *testing.T) {
	w := newWorld(t, files{"cache/mine": "", "sources/mine": ""}, script{})
	w.cli("clean", "--data-dir", w.repo.Dir).exits(0)
	assert.Empty(t, w.repo.Git("status", "--porcelain"))

	dir := t.TempDir()
	w.set("GREENLIGHT_DATA_DIR=" + dir)
	server, _ := w.startServer()
	w.cli("clean").exits(2).says("another greenlight holds the data folder")
	server.stop()
}
