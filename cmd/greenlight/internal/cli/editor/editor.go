// Package editor lets a person change a plan, or the files of a diff, in their own editor.
package editor

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
)

// ErrUnchanged means that the editor was closed with nothing changed.
var ErrUnchanged = errors.New("nothing was changed, so nothing was sent; an editor with a window of its own must wait, as in `code --wait`")

// open runs the user's editor on some files. It draws on standard error, as standard output is for results.
func open(ctx context.Context, names ...string) error {
	program := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"), "vi")
	args := append([]string{"-c", program + ` "$@"`, "editor"}, names...)
	editor := exec.CommandContext(ctx, "sh", args...)
	editor.Stdin = os.Stdin
	editor.Stdout = os.Stderr
	editor.Stderr = os.Stderr
	return editor.Run()
}
