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
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/git"
	"github.com/greenlight/greenlight/internal/tree"
)

// ErrOtherTree means that evidence contradicts itself.
var ErrOtherTree = errors.New("the base and the patch do not give the attested tree")

// Rebuild writes the archive of an attested run's base, from the repository at root, and returns its patch
// as a change set. The archive offers no settings: the run's spec has all that greenlight.yaml said.
func Rebuild(ctx context.Context, root string, attested *pb.Evidence, warn func(string), w io.Writer) (_ []*pb.Change, err error) {
	pinned := attested.GetRun().GetSource()
	s := &snapshot{root: root, options: Options{Warn: warn}, revision: pinned.GetBase(), repo: git.Repo{Dir: root}}
	s.manifest = tree.Manifest{Format: tree.Format, Head: pinned.GetHead(), Base: pinned.GetBase(), Branches: attested.GetBranches()}
	if head := pinned.GetHead(); head != "" && s.repo.Commit(ctx, head) != head {
		return nil, fmt.Errorf("%s lacks commit %.10s, on which the run builds; run `git fetch` there, or give --repo a clone of %s",
			root, head, pinned.GetOrigin())
	}
	if s.temp, err = os.MkdirTemp("", "greenlight-source-"); err != nil {
		return nil, err
	}
	defer os.RemoveAll(s.temp)
	if err := s.takeBase(ctx, attested); err != nil {
		return nil, err
	}
	changes, err := s.applyPatch(ctx, attested.GetPatch(), attested.GetRun().GetDiff().GetTree())
	if err != nil {
		return nil, err
	}
	if err := s.writeGitDir(ctx); err != nil {
		return nil, err
	}
	return changes, s.writeArchive(ctx, w)
}

// takeBase checks it out with the line endings that the run had.
func (s *snapshot) takeBase(ctx context.Context, attested *pb.Evidence) error {
	gitDir, err := s.repo.Run(ctx, "rev-parse", "--absolute-git-dir")
	if err != nil {
		return err
	}
	if s.repo, err = s.emptyCheckout(ctx, gitDir); err != nil {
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
	if err := fill(ctx, s.repo, s.revision); err != nil {
		return fmt.Errorf("check out %.10s: %w", s.revision, err)
	}
	return s.checkSize(ctx, nil)
}

var modes = map[string]pb.FileMode{
	"000000": pb.FileMode_FILE_MODE_DELETED,
	"100644": pb.FileMode_FILE_MODE_REGULAR,
	"100755": pb.FileMode_FILE_MODE_EXECUTABLE,
	"120000": pb.FileMode_FILE_MODE_LINK,
}

// applyPatch works on an index of its own, and gives each file as a checkout would have it.
func (s *snapshot) applyPatch(ctx context.Context, patch []byte, want string) (changes []*pb.Change, err error) {
	staging := s.repo.With("GIT_INDEX_FILE="+filepath.Join(s.temp, "patched.index"), plainIndex)
	if _, err := staging.Run(ctx, "read-tree", s.revision); err != nil {
		return nil, err
	}
	if len(patch) > 0 {
		if err := staging.Pipe(ctx, bytes.NewReader(patch), nil, "apply", "--cached", "--whitespace=nowarn"); err != nil {
			return nil, cmp.Or(ctx.Err(), fmt.Errorf("%w: %w", ErrOtherTree, err))
		}
	}
	got, err := staging.Run(ctx, "write-tree")
	if err != nil {
		return nil, err
	}
	if got != want {
		return nil, fmt.Errorf("%w, but %s", ErrOtherTree, got)
	}
	fields, err := staging.List(ctx, "diff-tree", "-r", "-z", "--raw", s.revision, got)
	if err != nil {
		return nil, err
	}
	var present strings.Builder
	for entry := range slices.Chunk(fields, 2) {
		change := &pb.Change{Path: entry[1], Mode: modes[strings.Fields(entry[0])[1]]}
		changes = append(changes, change)
		if !tree.Deleted(change) {
			present.WriteString(change.GetPath() + "\x00")
		}
	}
	dir := filepath.Join(s.temp, "patched")
	_, err = staging.Feed(ctx, present.String(), "checkout-index", "--prefix="+dir+"/", "-z", "--stdin")
	if err != nil {
		return changes, err
	}
	for _, change := range changes {
		if tree.Deleted(change) {
			continue
		}
		change.Content, err = content(filepath.Join(dir, change.GetPath()))
		if err != nil {
			return changes, err
		}
	}
	return changes, nil
}

// content is a file's bytes, or a link's target.
func content(name string) ([]byte, error) {
	if target, err := os.Readlink(name); err == nil {
		return []byte(target), nil
	}
	return os.ReadFile(name)
}
