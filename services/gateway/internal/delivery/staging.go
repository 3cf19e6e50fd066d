package delivery

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/git"
	"github.com/greenlight/greenlight/internal/tree"
)

// writeTree stages changes on the base as `git add` would in the user's
// checkout, line endings and attributes included, and returns the tree.
func (r repository) writeTree(ctx context.Context, changes []*pb.Change) (string, error) {
	work := filepath.Join(r.Dir, "work")
	added, removed, err := writeFiles(work, changes)
	if err != nil {
		return "", err
	}
	staging := r.staging(work)
	if _, err := staging.Run(ctx, "read-tree", r.base.Manifest.Base); err != nil {
		return "", err
	}
	if removed != "" {
		if _, err := staging.Feed(ctx, removed, "update-index", "--force-remove", "-z", "--stdin"); err != nil {
			return "", err
		}
	}
	if err := r.checkFilters(ctx, staging, added); err != nil {
		return "", err
	}
	// Git passes over a name that it finds unsafe, and the tree would lack a file that was checked.
	staged, err := staging.Feed(ctx, added, "update-index", "--add", "--verbose", "-z", "--stdin")
	if isRejection(ctx, err) {
		return "", fmt.Errorf("%w: %w", errRefused, err)
	}
	if err != nil {
		return "", err
	}
	filesStaged := strings.Count("\n"+staged, "\nadd '")
	filesGiven := strings.Count(added, "\x00")
	if filesStaged != filesGiven {
		return "", fmt.Errorf("%w: git does not allow one of the file names", errRefused)
	}
	return staging.Run(ctx, "write-tree")
}

// staging is the repository with a work tree, and with the settings under which files are added to it.
func (r repository) staging(work string) git.Repo {
	autoCRLF := "false"
	usersSetting := strings.ToLower(r.base.Manifest.AutoCRLF)
	if slices.Contains([]string{"true", "input", "yes", "on", "1"}, usersSetting) {
		autoCRLF = "input"
	}
	settings := []string{
		"core.autocrlf=" + autoCRLF,
		"core.safecrlf=false",
		"core.ignorecase=false",
		"core.precomposeUnicode=false",
		"core.protectHFS=true",
		"core.looseCompression=0", // these objects go with the job, and a patch or a bundle compresses them anew
	}
	staging := r.namedIndex("staged").With(
		"GIT_WORK_TREE="+work,
		"GIT_CONFIG_PARAMETERS='"+strings.Join(settings, "' '")+"'",
	)
	staging.Dir = work
	return staging
}

// checkFilters refuses a path that one of the user's git filters, such as that of LFS, would rewrite.
func (r repository) checkFilters(ctx context.Context, staging git.Repo, paths string) error {
	if len(r.base.Manifest.Filters) == 0 {
		return nil
	}
	out, err := staging.Feed(ctx, paths, "check-attr", "-z", "--stdin", "filter")
	for fields := range slices.Chunk(strings.Split(out, "\x00"), 3) { // the path, "filter", and its name
		if len(fields) == 3 && slices.Contains(r.base.Manifest.Filters, fields[2]) {
			return fmt.Errorf("%w: %s is stored through the git filter %q, which only the user's machine can run, so it cannot be changed",
				errRefused, fields[0], fields[2])
		}
	}
	return err
}

// writeFiles puts the changed files in a new folder, and lists the paths for git.
func writeFiles(dir string, changes []*pb.Change) (added, removed string, err error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return "", "", err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", "", err
	}
	defer root.Close()
	var adding, removing strings.Builder
	for _, change := range changes {
		name := change.GetPath()
		if tree.Deleted(change) {
			removing.WriteString(name + "\x00")
			continue
		}
		adding.WriteString(name + "\x00")
		if err := root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			return "", "", err
		}
		if change.GetMode() == pb.FileMode_FILE_MODE_LINK {
			err = root.Symlink(string(change.GetContent()), name)
		} else {
			err = root.WriteFile(name, change.GetContent(), tree.Perm(change.GetMode()))
		}
		if err != nil {
			return "", "", err
		}
	}
	return adding.String(), removing.String(), nil
}
