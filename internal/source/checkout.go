package source

import (
	"archive/zip"
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/greenlight/greenlight/internal/git"
)

// checkOut writes a commit to a folder of our own, and returns that checkout. It is not a clone: the repository's
// own settings, such as its filters and their keys, its line endings and the remote of a partial clone, all apply.
func (s *snapshot) checkOut(ctx context.Context, gitDir, commit string) (git.Repo, error) {
	repo, err := s.emptyCheckout(ctx, gitDir)
	if err != nil {
		return repo, err
	}
	return repo, checkOutFiles(ctx, repo, commit)
}

func (s *snapshot) emptyCheckout(ctx context.Context, gitDir string) (git.Repo, error) {
	dir, err := os.MkdirTemp(s.temp, "checkout")
	if err != nil {
		return git.Repo{}, err
	}
	checkout := git.Repo{Dir: dir}.With("GIT_DIR="+gitDir, "GIT_WORK_TREE="+dir).WithIndex(dir + ".index")
	return borrowObjects(ctx, checkout, dir+".objects")
}

func checkOutFiles(ctx context.Context, checkout git.Repo, commit string) error {
	_, err := checkout.With(plainIndex).Run(ctx, "read-tree", "--reset", "-u", "--no-recurse-submodules", commit)
	return err
}

// borrowObjects lets git read a repository's objects, and write new ones to dir.
func borrowObjects(ctx context.Context, repo git.Repo, dir string) (git.Repo, error) {
	theirs, err := gitPath(ctx, repo, "objects")
	if err != nil {
		return repo, err
	}
	return repo.With("GIT_OBJECT_DIRECTORY=" + dir), writeFile(filepath.Join(dir, "info", "alternates"), theirs+"\n")
}

func gitPath(ctx context.Context, repo git.Repo, name string) (string, error) {
	return repo.Run(ctx, "rev-parse", "--path-format=absolute", "--git-path", name)
}

// gitFile is the content of a file in .git, or "" if there is none.
func gitFile(ctx context.Context, repo git.Repo, name string) string {
	path, _ := gitPath(ctx, repo, name)
	content, _ := os.ReadFile(path)
	return string(content)
}

// addSubmodule adds the commit that parent records at path, since that is all that a branch can hold of it.
func (s *snapshot) addSubmodule(ctx context.Context, archive *zip.Writer, parent git.Repo, prefix, path, commit string) error {
	name := prefix + path
	s.manifest.Submodules = append(s.manifest.Submodules, name)
	places := []string{filepath.Join(s.root, name, ".git")}
	if s.revision != "" { // it may have moved or gone since
		places = append(places, moduleDir(ctx, parent, path))
	}
	for _, gitDir := range places {
		if gitDir == "" {
			continue
		}
		module := git.Repo{Dir: s.temp}.With("GIT_DIR="+gitDir, "GIT_WORK_TREE="+s.temp)
		if module.Commit(ctx, commit) == "" {
			continue
		}
		if s.revision == "" {
			work, _ := git.Repo{Dir: filepath.Dir(gitDir)}.Run(ctx, "status", "--porcelain", "--ignore-submodules=dirty")
			if work != "" {
				s.warn("The submodule " + name + " goes in as committed: a branch cannot hold the uncommitted work in it.")
			}
		}
		repo, err := s.checkOut(ctx, gitDir, commit)
		if err != nil {
			return err
		}
		return s.addCheckout(ctx, archive, repo, name+"/")
	}
	s.warn("The submodule " + name + " goes in empty, since its commit is not here; `git submodule update --init --recursive` gets it.")
	_, err := archive.Create(name + "/")
	return err
}

// moduleDir is where git keeps the submodule that a checkout has at path, or "".
func moduleDir(ctx context.Context, parent git.Repo, path string) (dir string) {
	key, _ := parent.Run(ctx, "config", "--file", ".gitmodules", "--name-only", "--fixed-value",
		"--get-regexp", `^submodule\..*\.path$`, path)
	name := strings.TrimSuffix(strings.TrimPrefix(key, "submodule."), ".path")
	if filepath.IsLocal(name) {
		dir, _ = gitPath(ctx, parent, "modules/"+name)
	}
	return dir
}
