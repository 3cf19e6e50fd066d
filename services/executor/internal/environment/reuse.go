package environment

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
	"github.com/greenlight/greenlight/services/executor/internal/workspace"
)

// maxSharedSetups is how many outcomes of setup are tried before one is made for exactly these changes.
const maxSharedSetups = 3

// openWithOwnSetup gives a sandbox in which setup has run on the changes, or on others that it cannot tell from them.
//
// The outcome is kept under the content of seen, the changed paths that setup is known to use, so a later round that differs
// only elsewhere finds it. On changed files setup may use more than it did on the base. So what it did use is checked
// against each file that differs from those that it ran on, and such a file joins the key of the next try.
func (f Factory) openWithOwnSetup(ctx context.Context, spec sandbox.Spec, seen []string) (*Session, error) {
	for range maxSharedSetups {
		spec.Key = f.key(f.source(), f.work.Run().GetId(), f.digestOf(seen))
		session, err := f.openSession(ctx, spec)
		if err != nil {
			return nil, err
		}
		differing, before := f.compare(session.inputs.changes)
		stale := session.inputs.seen(differing, before, f.Files.Has)
		if len(stale) == 0 {
			return f.update(ctx, session, differing)
		}
		session.Close()
		seen = append(seen, stale...)
	}
	spec.Key = f.key(f.source(), f.changeDigest())
	return f.openSession(ctx, spec)
}

// digestsOf is how a sandbox remembers the changes that setup ran on.
func digestsOf(changes []*pb.Change) map[string][]byte {
	digests := map[string][]byte{}
	for _, change := range changes {
		digests[change.GetPath()] = nil
		if !tree.Deleted(change) {
			digest := sha256.Sum256(fmt.Appendf(nil, "%d %x", change.GetMode(), sha256.Sum256(change.GetContent())))
			digests[change.GetPath()] = digest[:]
		}
	}
	return digests
}

// digestOf stands for how some paths differ from the base.
func (f Factory) digestOf(paths []string) string {
	digests := digestsOf(f.Files.Changes())
	all := sha256.New()
	for _, name := range slices.Sorted(slices.Values(paths)) {
		digest, changed := digests[name]
		_, _ = fmt.Fprintf(all, "%q %t %x\n", name, changed, digest)
	}
	return fmt.Sprintf("%x", all.Sum(nil))
}

// compare lists the paths in which the factory's files differ from the base with some other changes, and all files of that, sorted.
func (f Factory) compare(held map[string][]byte) (differing, before []string) {
	wanted := digestsOf(f.Files.Changes())
	var outline []*pb.Change
	for name, digest := range held {
		if !tree.IsLocal(name) { // setup can write to the memo
			continue
		}
		change := &pb.Change{Path: name, Mode: pb.FileMode_FILE_MODE_REGULAR}
		if len(digest) == 0 {
			change.Mode = pb.FileMode_FILE_MODE_DELETED
		}
		outline = append(outline, change)
		other, changed := wanted[name]
		if !changed || !bytes.Equal(digest, other) {
			differing = append(differing, name)
		}
		delete(wanted, name)
	}
	differing = slices.AppendSeq(differing, maps.Keys(wanted))
	slices.Sort(differing)
	return differing, tree.NewView(f.Files.Base, outline).Paths()
}

// update makes some paths of a sandbox as the factory's files have them. It closes the session if it fails.
func (f Factory) update(ctx context.Context, session *Session, paths []string) (*Session, error) {
	files, err := f.read(paths)
	if err == nil && len(files) > 0 {
		err = workspace.Write(ctx, session.Box, files)
	}
	if err != nil {
		session.Close()
		return nil, err
	}
	return session, nil
}

// read gives each of some paths as a file, or as a deletion.
func (f Factory) read(paths []string) (files []*pb.Change, err error) {
	for _, name := range paths {
		file, err := f.Files.Read(name)
		if errors.Is(err, fs.ErrNotExist) {
			file, err = &pb.Change{Path: name, Mode: pb.FileMode_FILE_MODE_DELETED}, nil
		}
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}
