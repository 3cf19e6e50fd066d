package tests

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// grow makes a file larger than any that can be part of a change, without writing its bytes.
const grow = "truncate -s 200M "

func droppedPaths(run *pb.Run) (paths []string) {
	for _, file := range run.GetDiff().GetDropped() {
		paths = append(paths, file.GetPath())
	}
	return paths
}

func TestAChangeThatLacksAPlannedFileNeedsAPerson(t *testing.T) {
	s := doing([]string{"greeting", "other", "data"}, write("greeting", "hello\n"), command("mkdir data && "+grow+"data/new other"))
	w := newWorld(t, greeting, s)
	shown := w.cli("run", "Greet", "--auto-approve", "all", "--json").exits(3)
	shown.says("data/new (larger than the limit of 64 MiB")
	run := shown.run()
	require.Equal(t, pb.RunState_RUN_STATE_AWAITING_DIFF_APPROVAL, run.GetState())
	assert.Equal(t, []string{"data/new", "other"}, droppedPaths(run))
	assert.Empty(t, run.GetDiff().GetScratch())
	assert.Contains(t, w.told("executor"), "could not be kept, and will not be delivered: data/new (larger than the limit of 64 MiB")

	assert.Equal(t, []string{"greeting"}, w.changed(w.json(0, "approve", run.GetId())))
}

func TestDroppedWorkIsRememberedAcrossPlans(t *testing.T) {
	w := newWorld(t, greeting, script{
		Planner:  replies{plan("Add the data.", step("Add it", "data")), plan("Greet.", step("Say hello", "greeting"))},
		Executor: replies{command(grow + "data"), finish("replan", "The greeting comes first."), write("greeting", "hello\n"), done},
		Summary:  replies{{Content: "Done."}},
	})
	assert.Equal(t, []string{"data"}, droppedPaths(w.json(3, "run", "Greet", "--yes")))
}

func TestARunWhoseOnlyWorkWasDroppedHasNotSucceeded(t *testing.T) {
	w := newWorld(t, greeting, doing([]string{"data"}, command(grow+"data")))
	run := w.json(3, "run", "Add the data", "--yes", "--check", "true")
	assert.Contains(t, run.GetReason(), "all of the work was dropped: data (larger than")
}

func TestWorkThatIsMendedOrRemovedIsNotDropped(t *testing.T) {
	w := newWorld(t, greeting, doing([]string{"greeting", "data"},
		command("mkdir data && "+grow+"greeting data/temporary && "+grow+"unplanned"),
		command("echo hello > greeting && rm -r data"),
	))
	assert.Equal(t, []string{"greeting"}, w.changed(w.json(0, "run", "Greet", "--yes")))
}

func TestAFileThatBecomesWorkIsNotAlsoLeftInTheSandbox(t *testing.T) {
	create := command("echo hello > greeting && mkdir -p dir && echo x | tee notes dir/file stray")
	request := use("request_paths", "paths", []string{"notes", "dir"}, "reason", "They belong to it.")
	w := newWorld(t, greeting, doing([]string{"greeting"}, create, request, create))
	run := w.json(0, "run", "Greet", "--yes")
	assert.Equal(t, []string{"dir/file", "greeting", "notes"}, w.changed(run))
	assert.Equal(t, []string{"stray"}, run.GetDiff().GetScratch())
}

func TestFilesInUTF16AreReadAndEditedAsText(t *testing.T) {
	inUTF16 := func(order unicode.Endianness, text string) string {
		saved, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
		require.NoError(t, err)
		return saved
	}
	w := newWorld(t, files{
		"little.ps1": inUTF16(unicode.LittleEndian, "# Grüße 😀\r\nbye\r\n"),
		"big.txt":    inUTF16(unicode.BigEndian, "bye\n"),
		"bare.txt":   "b\x00y\x00e\x00",
		"latin.txt":  "caf\xe9\nbye\n",
	}, doing([]string{"*"},
		use("read_file", "path", "little.ps1"),
		use("search", "pattern", "^bye$"),
		use("edit_file", "path", "little.ps1", "old", "bye", "new", "hello\nagain"),
		write("big.txt", "hellö\n"),
		use("edit_file", "path", "bare.txt", "old", "bye", "new", "hello"),
		use("edit_file", "path", "latin.txt", "old", "bye", "new", "tschüss"),
	))
	run := w.json(0, "run", "Greet", "--auto-approve", "all", "--check", "true")
	for _, heard := range []string{
		"1\t# Grüße 😀", "big.txt:1:bye", "stays in UTF-16LE", "UTF-16 with no byte order mark", "another encoding than UTF-8",
	} {
		assert.Contains(t, w.told("executor"), heard)
	}
	assert.Equal(t, []string{"big.txt", "little.ps1"}, w.changed(run))
	assert.Equal(t, inUTF16(unicode.LittleEndian, "# Grüße 😀\r\nhello\r\nagain\r\n"), w.repo.Show(run.GetBranch(), "little.ps1"))
	assert.Equal(t, inUTF16(unicode.BigEndian, "hellö\n"), w.repo.Show(run.GetBranch(), "big.txt"))
}
