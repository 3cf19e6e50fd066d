package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/git"
	"github.com/greenlight/greenlight/internal/tree"
)

// ErrOtherTree means that evidence contradicts itself.
var ErrOtherTree = errors.New("the base and the patch do not give the attested tree")

// Rebuild writes the archive of an attested run's base, from the repository at root, with its patch
// enclosed. The archive offers no settings: the run's spec has all that greenlight.yaml said.
func Rebuild(ctx context.Context, root string, attested *pb.Evidence, warn func(string), w io.Writer) (err error) {
	pinned := attested.GetRun().GetSource()
	s := &snapshot{root: root, options: Options{Warn: warn}, revision: pinned.GetBase(), repo: git.Repo{Dir: root}}
	s.manifest = tree.Manifest{Format: tree.Format, Head: pinned.GetHead(), Base: pinned.GetBase(), Branches: attested.GetBranches()}
	head := pinned.GetHead()
	if head != "" && s.repo.Commit(ctx, head) != head {
		return fmt.Errorf("%s lacks commit %.10s, on which the run builds; run `git fetch` there, or give --repo a clone of %s",
			root, head, pinned.GetOrigin())
	}
	s.temp, err = os.MkdirTemp("", "greenlight-source-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(s.temp)
	if err := s.takeBase(ctx, attested); err != nil {
		return err
	}
	if err := s.checkPatch(ctx, attested.GetPatch(), attested.GetRun().GetDiff().GetTree()); err != nil {
		return err
	}
	if err := s.writeGitDir(ctx); err != nil {
		return err
	}
	if err := writeFile(s.staged(tree.PatchPath), string(attested.GetPatch())); err != nil {
		return err
	}
	return s.writeArchive(ctx, w)
}

// takeBase checks it out with the line endings that the run had.
func (s *snapshot) takeBase(ctx context.Context, attested *pb.Evidence) error {
	gitDir, err := s.repo.Run(ctx, "rev-parse", "--absolute-git-dir")
	if err != nil {
		return err
	}
	s.repo, err = s.emptyCheckout(ctx, gitDir)
	if err != nil {
		return err
	}
	autoCRLF := cmp.Or(attested.GetAutocrlf(), "false")
	s.repo = s.repo.With("GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=core.autocrlf", "GIT_CONFIG_VALUE_0="+autoCRLF)
	if pack := attested.GetBasePack(); len(pack) > 0 {
		if err := s.repo.Pipe(ctx, bytes.NewReader(pack), nil, "index-pack", "--stdin"); err != nil {
			return fmt.Errorf("read the uncommitted work: %w", err)
		}
	}
	if s.revision == "" || s.repo.Commit(ctx, s.revision) != s.revision {
		return cmp.Or(ctx.Err(), fmt.Errorf("%w: there is no commit %.10q", ErrOtherTree, s.revision))
	}
	if err := checkOutFiles(ctx, s.repo, s.revision); err != nil {
		return fmt.Errorf("check out %.10s: %w", s.revision, err)
	}
	return s.checkSize(ctx, nil)
}

// checkPatch works on an index of its own.
func (s *snapshot) checkPatch(ctx context.Context, patch []byte, want string) error {
	staging := s.repo.WithIndex(filepath.Join(s.temp, "patched.index")).With(plainIndex)
	if _, err := staging.Run(ctx, "read-tree", s.revision); err != nil {
		return err
	}
	if len(patch) > 0 {
		if err := staging.Pipe(ctx, bytes.NewReader(patch), nil, "apply", "--cached", "--whitespace=nowarn"); err != nil {
			return cmp.Or(ctx.Err(), fmt.Errorf("%w: %w", ErrOtherTree, err))
		}
	}
	got, err := staging.Run(ctx, "write-tree")
	if err != nil {
		return err
	}
	if got != want {
		return fmt.Errorf("%w, but %s", ErrOtherTree, got)
	}
	return nil
}
