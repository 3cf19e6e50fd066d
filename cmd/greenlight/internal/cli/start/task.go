package start

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/source"
)

// maxTask is in bytes.
const maxTask = 64 << 10

// readRange takes the commits to review from the first argument, and what to focus on from the rest.
func (f *Flags) readRange(args []string) error {
	if len(args) == 0 {
		return errors.New("give the range to review, such as `greenlight review main..HEAD`")
	}
	base, head := splitRange(args[0])
	f.Source = source.Options{ReviewBase: base, Ref: head}
	task := fmt.Sprintf("Review %s..%s.", f.Source.ReviewBase, f.Source.Ref)
	return f.readTask(append([]string{task}, args[1:]...))
}

// splitRange takes two dots and three alike, as a range always starts at the merge base. An end that is left out is HEAD.
func splitRange(text string) (base, head string) {
	base, head, _ = strings.Cut(strings.Replace(text, "...", "..", 1), "..")
	return cmp.Or(base, "HEAD"), cmp.Or(head, "HEAD")
}

func (f *Flags) readTask(args []string) error {
	task := strings.Join(args, " ")
	if task == "-" {
		given, err := io.ReadAll(io.LimitReader(os.Stdin, 4*maxTask))
		if err != nil {
			return err
		}
		task = prose.Decoded(string(given))
	}
	return f.SetTask(task)
}

// SetTask puts a task in the spec, with plain line ends, and says why it cannot be one.
func (f *Flags) SetTask(task string) error {
	text := strings.TrimPrefix(task, "\uFEFF")
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	f.Spec.Task = strings.TrimSpace(text)
	switch {
	case f.Spec.GetTask() == "" && len(f.Spec.GetKnownFailures()) > 0:
		return errors.New("the task is empty; put it before --known-failures, which takes the next word for a test's name")
	case f.Spec.GetTask() == "":
		return errors.New(`the task is empty; say what you want, as in: greenlight run "Fix the failing tests"`)
	case len(f.Spec.GetTask()) > maxTask:
		return fmt.Errorf("the task is over the limit of %d KiB; put the details in a file of the repository, and name it", maxTask>>10)
	case !utf8.ValidString(task) || strings.Contains(task, "\x00"):
		return errors.New("the task is not UTF-8 text; save it in that encoding")
	}
	return nil
}
