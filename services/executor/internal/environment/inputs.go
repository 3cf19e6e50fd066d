package environment

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	guestv1 "github.com/greenlight/greenlight/gen/greenlight/guest/v1"
	"github.com/greenlight/greenlight/internal/manifest"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

const (
	// maxHostName is the longest name that DNS allows.
	maxHostName = 255
	// digestSize is how many bytes of each file's SHA-256 a sandbox remembers.
	digestSize = 16
)

// inputs are what setup used: the files that it read, the folders that it listed, the hosts that it reached.
type inputs struct {
	kinds map[string]guestv1.Kind
	hosts []string
	// failedLines are those that failed the last time, though setup went on.
	failedLines []string
	// changes are those that it last ran on, as digestsOf gives them.
	changes map[string][]byte
}

func recallInputs(ctx context.Context, box *sandbox.Box) (inputs, error) {
	var memo guestv1.Inputs
	err := box.Recall(ctx, &memo)
	in := inputs{kinds: map[string]guestv1.Kind{}, failedLines: memo.GetFailedLines(), changes: memo.GetChanges()}
	in.add(memo.GetEntries(), memo.GetHosts())
	return in, err
}

func (in *inputs) add(entries []*guestv1.Entry, hosts []string) {
	for _, entry := range entries {
		in.kinds[string(entry.GetPath())] = entry.GetKind()
	}
	// Setup can write to the memo, so a pattern in it is no host that was reached.
	hosts = slices.DeleteFunc(hosts, func(host string) bool { return strings.Contains(host, "*") || len(host) > maxHostName })
	in.hosts = append(in.hosts, hosts...)
	slices.Sort(in.hosts)
	in.hosts = slices.Compact(in.hosts)
	in.hosts = in.hosts[:min(len(in.hosts), maxHosts)]
}

func (in *inputs) remember(ctx context.Context, box *sandbox.Box) error {
	memo := &guestv1.Inputs{Hosts: in.hosts, FailedLines: in.failedLines, Changes: in.changes}
	for name, kind := range in.kinds {
		memo.Entries = append(memo.Entries, &guestv1.Entry{Path: []byte(name), Kind: kind})
	}
	return box.Remember(ctx, memo)
}

func (in *inputs) used(name string) bool { return in.kinds[name] != guestv1.Kind_KIND_UNSPECIFIED }

// affected reports whether setup would see that some paths differ. before is the sorted files that it saw.
func (in *inputs) affected(differing, before []string, exists func(string) bool) bool {
	return slices.ContainsFunc(differing, func(name string) bool {
		if in.used(name) {
			return true
		}
		_, existed := slices.BinarySearch(before, name)
		if existed && exists(name) {
			return false
		}
		// The file is new or gone, which shows in a listing of the nearest folder that setup saw.
		dir := path.Dir(name)
		for dir != "." && !tree.AnyBelow(before, dir) {
			dir = path.Dir(dir)
		}
		return in.used(dir)
	})
}

// seen gives those of the differing paths that setup would see. A manifest always counts.
func (in *inputs) seen(differing, before []string, exists func(string) bool) []string {
	return slices.DeleteFunc(slices.Clone(differing), func(name string) bool {
		return !manifest.Is(name) && !in.affected([]string{name}, before, exists)
	})
}

// lost reports whether setup would see that one of the differing paths is gone.
func (in *inputs) lost(differing, before []string, exists func(string) bool) bool {
	return in.affected(slices.DeleteFunc(slices.Clone(differing), exists), before, exists)
}

// digestContents digests each file of the base, so that another commit can be told from this one.
func digestContents(base *tree.Archive, source string) (*guestv1.Contents, error) {
	contents := &guestv1.Contents{Source: source}
	buffer := make([]byte, 64<<10)
	for _, name := range base.Paths() {
		file, err := base.Open(name)
		if err != nil {
			return nil, err
		}
		digest := sha256.New()
		_, _ = fmt.Fprintln(digest, base.Entry(name).Mode())
		_, err = io.CopyBuffer(digest, file, buffer)
		err = errors.Join(err, file.Close())
		if err != nil {
			return nil, err
		}
		contents.Paths = append(contents.Paths, []byte(name))
		contents.Digests = append(contents.Digests, digest.Sum(nil)[:digestSize])
	}
	return contents, nil
}

// diffContents lists the paths that differ between two commits, and all paths of the first.
func diffContents(old, now *guestv1.Contents) (differing map[string]bool, before []string) {
	digests := map[string]string{}
	// Setup can write to the memo, so the lists may differ in length, and a path may lead anywhere.
	count := min(len(old.GetPaths()), len(old.GetDigests()))
	for i, name := range old.GetPaths()[:count] {
		if tree.IsLocal(string(name)) {
			before = append(before, string(name))
			digests[string(name)] = string(old.GetDigests()[i])
		}
	}
	differing = map[string]bool{}
	for i, name := range now.GetPaths() {
		if digests[string(name)] != string(now.GetDigests()[i]) {
			differing[string(name)] = true
		}
		delete(digests, string(name))
	}
	for gone := range digests {
		differing[gone] = true
	}
	return differing, before
}
