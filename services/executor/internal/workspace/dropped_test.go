package workspace

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/testbed"
	"github.com/greenlight/greenlight/internal/tree"
)

// offer has a workspace take a file as if a command had written it.
func offer(w *Workspace, d *Delta, name string, content []byte) {
	file := &pb.Change{Path: name, Mode: pb.FileMode_FILE_MODE_REGULAR, Content: content}
	w.offer(d, file)
}

func TestWhatGoesPastTheSizeOfAChangeIsDropped(t *testing.T) {
	w, d := New(testbed.View(t, testbed.Files{"a": ""}), tree.Scope{"data"}), new(Delta)
	quarter := make([]byte, tree.MaxChangeSetSize/4)
	for _, name := range []string{"data/1", "data/2", "data/3", "data/4", "data/5", "data/4"} {
		offer(w, d, name, quarter)
	}
	require.Len(t, w.dropped, 1, "a file that is written again does not count twice")
	assert.Contains(t, d.droppedNotice(), "data/5 (with it the change is larger than the limit of 256 MiB)")

	offer(w, d, "data/1", nil)
	offer(w, d, "data/5", quarter)
	assert.Empty(t, w.dropped)
	successor := New(tree.NewView(w.view.Base, nil), w.scope)
	successor.Replay(d.Result(""))
	assert.Empty(t, successor.dropped)
}

func TestOnlyWorkThatThePlanAsksForCountsAsDropped(t *testing.T) {
	view := testbed.View(t, testbed.Files{".gitignore": "*.log\n"})
	w, d := New(view, tree.Scope{"src", "named.log"}), new(Delta)
	for _, name := range []string{"src/a.log", "src/a.pyc", "named.log", "outside", "src/new\nline"} {
		offer(w, d, name, nil)
	}
	require.Len(t, w.dropped, 1)
	assert.Contains(t, d.droppedNotice(), "has control characters")
	assert.Contains(t, d.Notices()[1], "git ignores them, so they will not be delivered: named.log.")
}

func TestTheLimitsOnNamesHideNothing(t *testing.T) {
	w, d := New(testbed.View(t, testbed.Files{"a": ""}), tree.Scope{"src"}), new(Delta)
	for i := range maxDropped + 1 {
		w.dropped.add(d, fmt.Sprint("src/", i), tree.ErrTooLarge)
	}
	for i := range maxDropped + 1 {
		w.dropped.withdraw(d, fmt.Sprint("src/", i))
	}
	assert.NotEmpty(t, w.dropped, "those that were not named cannot be known to be mended")

	for i := range maxScratch + 1 {
		offer(w, d, fmt.Sprint("outside", i), nil)
	}
	assert.Len(t, d.Unplanned, maxScratch+1)
}

func TestAnUnreadableFolderIsDroppedUntilItIsRead(t *testing.T) {
	w, d := New(testbed.View(t, testbed.Files{"a": ""}), tree.Scope{"src"}), new(Delta)
	w.dropped.apply([]*pb.DroppedFile{{Path: "src/earlier/", Reason: "it was lost with its sandbox"}})
	w.noteUnreadable(d, []string{"src/closed", "outside"})
	assert.Len(t, w.dropped, 2)
	w.noteUnreadable(d, nil)
	assert.Equal(t, droppedWork{"src/earlier/": "it was lost with its sandbox"}, w.dropped)
}
