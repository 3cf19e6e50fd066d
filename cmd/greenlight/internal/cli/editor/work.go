package editor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/git"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/tree"
)

// maxOpened is how many files are opened unless they are named.
const maxOpened = 20

// A Patch is what a person has changed in a run's work.
type Patch struct {
	Text []byte
	// copies stay until the patch has been taken, so that no edit is lost.
	copies copies
}

// Done ends an edit, given how the call that sent it ended. After a failure, it says where the edit is kept.
func (p Patch) Done(screen *ui.Screen, sendErr error) {
	if sendErr != nil {
		screen.Print(p.copies.keep(p.Text))
		return
	}
	p.copies.remove()
}

// Work opens files of a run's work in the user's editor, and gives what they changed. With no paths, those are the files in the diff.
func Work(ctx context.Context, c pb.RunServiceClient, run *pb.Run, paths []string) (Patch, error) {
	paths, err := chooseFiles(run, paths)
	if err != nil {
		return Patch{}, err
	}
	dir, err := os.MkdirTemp("", "greenlight-edit-")
	if err != nil {
		return Patch{}, err
	}
	files := copies{dir: dir, runID: run.GetId(), paths: paths}
	before, err := files.download(ctx, c, run)
	if err != nil {
		files.remove()
		return Patch{}, err
	}
	editorErr := open(ctx, files.names()...)
	text, err := files.diff(context.WithoutCancel(ctx), before)
	switch {
	case err != nil:
		return Patch{}, fmt.Errorf("nothing was sent: %w\nYour files are kept in %s", err, files.work())
	case editorErr != nil && len(text) > 0:
		return Patch{}, fmt.Errorf("the editor failed (%w), so nothing was sent\n%s", editorErr, files.keep(text))
	case editorErr != nil:
		files.remove()
		return Patch{}, fmt.Errorf("the editor failed (%w), so nothing was sent; $VISUAL or $EDITOR names it", editorErr)
	case len(text) == 0:
		files.remove()
		return Patch{}, ErrUnchanged
	}
	return Patch{Text: text, copies: files}, nil
}

func chooseFiles(run *pb.Run, named []string) (paths []string, err error) {
	for _, name := range named {
		paths = append(paths, path.Clean(name))
	}
	if len(named) == 0 {
		for _, file := range run.GetDiff().GetFiles() {
			if !file.GetBinary() && !file.GetDeleted() {
				paths = append(paths, file.GetPath())
			}
		}
	}
	switch {
	case len(paths) == 0:
		return nil, errors.New("the diff has no text file to open; name one")
	case len(named) == 0 && len(paths) > maxOpened:
		return nil, fmt.Errorf("the diff has %s; name those to open", prose.Count(len(paths), "text file"))
	}
	for _, name := range paths {
		if err := tree.CheckPath(name); err != nil {
			return nil, err
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}

// copies are some files of the work in a temporary folder, beside a repository that compares them.
type copies struct {
	dir, runID string
	paths      []string
}

func (c copies) work() string { return filepath.Join(c.dir, c.runID) }
func (c copies) remove()      { _ = os.RemoveAll(c.dir) }

func (c copies) names() (names []string) {
	for _, name := range c.paths {
		names = append(names, filepath.Join(c.work(), name))
	}
	return names
}

func (c copies) repo() git.Repo {
	return git.Repo{Dir: c.work()}.Isolated().With("GIT_DIR="+filepath.Join(c.dir, "git"), "GIT_WORK_TREE="+c.work())
}

// download writes the files, and gives their tree. One that the work lacks is left for the editor to create.
func (c copies) download(ctx context.Context, client pb.RunServiceClient, run *pb.Run) (string, error) {
	for i, name := range c.names() {
		file, err := client.GetFile(ctx, &pb.GetFileRequest{RunId: run.GetId(), Path: c.paths[i], Tree: run.GetDiff().GetTree()})
		if err != nil {
			return "", err
		}
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			return "", err
		}
		if !file.GetExists() {
			continue
		}
		if err := os.WriteFile(name, file.GetContent(), 0o600); err != nil {
			return "", err
		}
	}
	if _, err := c.repo().Run(ctx, "init", "--quiet", "--template="); err != nil {
		return "", err
	}
	// A .gitattributes among the files must not convert the others.
	info := filepath.Join(c.dir, "git", "info")
	if err := os.MkdirAll(info, 0o700); err != nil {
		return "", err
	}
	const asTheyAre = "* -text -ident !diff !working-tree-encoding\n"
	if err := os.WriteFile(filepath.Join(info, "attributes"), []byte(asTheyAre), 0o600); err != nil {
		return "", err
	}
	return c.writeTree(ctx)
}

// writeTree takes only the files that were opened, and so none of an editor's backups.
func (c copies) writeTree(ctx context.Context) (string, error) {
	names := strings.Join(c.paths, "\x00") + "\x00"
	if _, err := c.repo().Feed(ctx, names, "update-index", "--add", "--remove", "-z", "--stdin"); err != nil {
		return "", err
	}
	return c.repo().Run(ctx, "write-tree")
}

func (c copies) diff(ctx context.Context, before string) ([]byte, error) {
	after, err := c.writeTree(ctx)
	if err != nil {
		return nil, err
	}
	var patch bytes.Buffer
	err = c.repo().Pipe(ctx, nil, &patch, "diff-tree", "--patch", "--binary", before, after)
	return patch.Bytes(), err
}

// keep saves a patch that was not taken, and says how to send it.
func (c copies) keep(patch []byte) string {
	name := filepath.Join(c.dir, "edit.patch")
	if err := os.WriteFile(name, patch, 0o600); err != nil {
		return "Your files are kept in " + c.work()
	}
	return fmt.Sprintf("Your edit is kept. To send it: greenlight revise %s --patch %s", c.runID, name)
}
