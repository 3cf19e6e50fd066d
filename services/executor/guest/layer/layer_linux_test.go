package layer

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

const image = `mkdir -p etc gone/deep dir-to-file/sub remade proc
	for file in etc/kept etc/edited etc/mode etc/linked gone/deep/file file-to-dir remade/old proc/own; do echo old > $file; done
	ln -s etc link-to-dir
	find . -exec touch -h -t 200101010000 {} +`

func shell(t *testing.T, dir, script string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), "sh", "-ec", script)
	command.Dir = dir
	out, err := command.CombinedOutput()
	require.NoError(t, err, "%s", out)
}

func newContainer(t *testing.T) string {
	root := t.TempDir()
	t.Cleanup(func() { _ = remove(root) })
	shell(t, root, image)
	return root
}

// describe gives all that a layer keeps of each file.
func describe(t *testing.T, root string) map[string]string {
	files := map[string]string{}
	require.NoError(t, filepath.Walk(root, func(at string, info fs.FileInfo, err error) error {
		if err != nil || at == root {
			return err
		}
		content, _ := os.Readlink(at)
		if info.Mode().IsRegular() {
			data, _ := os.ReadFile(at)
			content = string(data)
		}
		attributes, err := readAttributes(at)
		stat := info.Sys().(*syscall.Stat_t)
		files[at[len(root):]] = fmt.Sprint(info.Mode(), stat.Uid, stat.Gid, stat.Nlink, info.ModTime(), attributes, content)
		return err
	}))
	return files
}

func capturedAfter(t *testing.T, root string, change func()) []byte {
	snapshot := Take(root, "proc")
	change()
	var layer bytes.Buffer
	require.NoError(t, snapshot.Capture(&layer))
	return layer.Bytes()
}

func TestALayerMakesAnotherContainerTheSame(t *testing.T) {
	for name, setup := range map[string]string{
		"nothing":                  "true",
		"new files":                `mkdir -p a/b; echo new > a/b/c; : > empty; : > .wh.etc; echo x > "$(printf 'caf\351\nx')"; mkfifo pipe`,
		"the same size and time":   "echo new > etc/edited; touch -t 200101010000 etc/edited",
		"deletions":                "rm -r gone etc/kept",
		"a folder made again":      "rm -r remade; mkdir remade; echo new > remade/new",
		"a folder moved":           "mv gone moved",
		"kinds that change":        "rm -r *-to-*; : > dir-to-file; mkdir file-to-dir link-to-dir; : > link-to-dir/kept",
		"a folder becomes a link":  "rm -r remade; ln -s etc remade; ln -s /nowhere dangling",
		"hard links":               "ln etc/linked a; ln a z; echo new > b; ln b etc/b",
		"modes":                    "chmod 4711 etc/mode; mkdir -p cache/mod; : > cache/mod/file; chmod -R a-w cache; chmod 1777 remade",
		"owners, where root tests": "chown -h 1000:1001 etc etc/mode link-to-dir 2>/dev/null || true; chmod u+s etc/mode",
	} {
		t.Run(name, func(t *testing.T) {
			first, second := newContainer(t), newContainer(t)
			layer := capturedAfter(t, first, func() { shell(t, first, setup) })
			require.NoError(t, Restore(second, bytes.NewReader(layer)))
			require.Equal(t, describe(t, first), describe(t, second))
		})
	}
}

func TestALayerKeepsExtendedAttributes(t *testing.T) {
	first, second := newContainer(t), newContainer(t)
	layer := capturedAfter(t, first, func() { require.NoError(t, unix.Setxattr(first+"/etc/kept", "user.note", []byte("a\x00b"), 0)) })
	require.NoError(t, Restore(second, bytes.NewReader(layer)))
	attributes, err := readAttributes(second + "/etc/kept")
	require.NoError(t, err)
	require.Equal(t, map[string]string{attributeRecord + "user.note": "a\x00b"}, attributes)
}

func TestALayerHoldsOnlyWhatChangedAndIsNotSkipped(t *testing.T) {
	first, empty := newContainer(t), t.TempDir()
	layer := capturedAfter(t, first, func() { shell(t, first, "echo new > file; echo new > proc/own; cat etc/kept") })
	require.NoError(t, Restore(empty, bytes.NewReader(layer)))
	require.Len(t, describe(t, empty), 1)
	require.FileExists(t, empty+"/file")
}

func TestALayerMadeOnAnotherHoldsBoth(t *testing.T) {
	first, second, third := newContainer(t), newContainer(t), newContainer(t)
	earlier := capturedAfter(t, first, func() { shell(t, first, "rm -r gone; echo 1 > one; echo 2 > two") })
	later := capturedAfter(t, second, func() {
		require.NoError(t, Restore(second, bytes.NewReader(earlier)))
		shell(t, second, "rm two; echo 3 > three")
	})
	require.NoError(t, Restore(third, bytes.NewReader(later)))
	require.Equal(t, describe(t, second), describe(t, third))
}

func TestALayerThatIsCutShortIsRefused(t *testing.T) {
	first := newContainer(t)
	layer := capturedAfter(t, first, func() { shell(t, first, "echo new > file") })
	for _, size := range []int{0, len(layer) / 2, len(layer) - 1} {
		require.Error(t, Restore(t.TempDir(), bytes.NewReader(layer[:size])), size)
	}
}
