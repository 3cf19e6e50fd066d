// Package git runs the real git, with hooks and prompts off.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// ErrNotInstalled means that there is no git on the PATH.
var ErrNotInstalled = errors.New("git is not installed, or not on the PATH")

// A Repo is where and how git runs.
type Repo struct {
	Dir string
	env []string
}

// InitBare makes an isolated bare repository in an empty folder. format is its hash: sha1 or sha256.
func InitBare(ctx context.Context, dir, format string) (Repo, error) {
	repo := Repo{Dir: dir}.Isolated().With("GIT_DIR=" + dir)
	_, err := repo.Run(ctx, "init", "--quiet", "--bare", "--template=", "--object-format="+format)
	return repo, err
}

// With adds NAME=value to the environment of the commands.
func (r Repo) With(env ...string) Repo {
	return Repo{Dir: r.Dir, env: slices.Concat(r.env, env)}
}

// WithIndex makes the commands use a file as their index, in place of the repository's own.
func (r Repo) WithIndex(file string) Repo { return r.With("GIT_INDEX_FILE=" + file) }

// Isolated shuts out this machine's git configuration, so that equal input gives equal objects.
func (r Repo) Isolated() Repo {
	return r.With("GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1",
		"GIT_CONFIG_COUNT=0", "XDG_CONFIG_HOME="+os.DevNull)
}

// As sets the author and committer of commits, and their time.
func (r Repo) As(name, email string, when time.Time) Repo {
	for _, role := range []string{"GIT_AUTHOR_", "GIT_COMMITTER_"} {
		r = r.With(role+"NAME="+name, role+"EMAIL="+email, fmt.Sprintf("%sDATE=@%d +0000", role, when.Unix()))
	}
	return r
}

// Run returns what git prints, less the final newline.
func (r Repo) Run(ctx context.Context, args ...string) (string, error) {
	return r.Feed(ctx, "", args...)
}

// Feed is Run with standard input.
func (r Repo) Feed(ctx context.Context, input string, args ...string) (string, error) {
	var out strings.Builder
	err := r.Pipe(ctx, strings.NewReader(input), &out, args...)
	return strings.TrimSuffix(out.String(), "\n"), err
}

// List runs a command that was given -z, and splits what it prints.
func (r Repo) List(ctx context.Context, args ...string) ([]string, error) {
	out, err := r.Run(ctx, args...)
	return strings.FieldsFunc(out, func(c rune) bool { return c == 0 }), err
}

// Commit resolves a revision to a commit's id, or to "" if it names none.
func (r Repo) Commit(ctx context.Context, revision string) string {
	id, _ := r.Run(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{commit}")
	return id
}

// IsAncestor reports whether the repository has both commits, and the first is the second or comes before it.
func (r Repo) IsAncestor(ctx context.Context, ancestor, commit string) bool {
	_, err := r.Run(ctx, "merge-base", "--is-ancestor", "--end-of-options", ancestor, commit)
	return err == nil
}

// Pipe runs git on streams. An error holds what git said.
func (r Repo) Pipe(ctx context.Context, in io.Reader, out io.Writer, args ...string) error {
	command := exec.CommandContext(ctx, "git", slices.Concat(settings, args)...)
	inherited := slices.DeleteFunc(os.Environ(), locatesRepository)
	command.Env = slices.Concat(inherited, []string{"GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0", "LC_ALL=C"}, r.env)
	var said bytes.Buffer
	command.Dir, command.Stdin, command.Stdout, command.Stderr = r.Dir, in, out, &said
	command.WaitDelay = time.Second
	killWithHelpers(command)
	err := command.Run()
	switch {
	case err == nil:
		return nil
	case errors.Is(err, exec.ErrNotFound):
		return ErrNotInstalled
	case ctx.Err() != nil:
		return ctx.Err()
	case said.Len() > 0:
		message := strings.TrimPrefix(strings.TrimSpace(said.String()), "fatal: ")
		return fmt.Errorf("git: %s", strings.ToValidUTF8(message, "?"))
	}
	return fmt.Errorf("git %s: %w", args[0], err)
}

// settings are given to every command, so that none runs a hook or starts work in the background.
var settings = []string{
	"-c", "core.hooksPath=" + os.DevNull,
	"-c", "core.fsmonitor=",
	"-c", "core.quotePath=false",
	"-c", "gc.auto=0",
	"-c", "maintenance.auto=false",
}

var repositoryVariables = []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_PREFIX"}

// locatesRepository spots what a calling git hook leaves set, and would point git at another repository.
func locatesRepository(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	return slices.Contains(repositoryVariables, name)
}
