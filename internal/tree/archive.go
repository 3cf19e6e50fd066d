// Package tree holds a run's code: the base as an archive, the work as a
// change set on top of it, and the rules for what a change set may contain.
package tree

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/git"
)

// A source archive is an uncompressed zip of a checkout: the files with the
// bytes they have on disk, and a small .git that holds recent history and these.
const (
	ManifestPath = ".git/greenlight.json"
	// ConfigPath is a copy of greenlight.yaml, which may itself be ignored by git.
	ConfigPath = ".git/greenlight.yaml"
	// ReviewPath is the diff that a review is about.
	ReviewPath = ".git/review.diff"
	// PatchPath is the change that a verification judges.
	PatchPath = ".git/greenlight.patch"
	// RangeHeadPath is the pb.RangeHead of that change, if it stands for commits.
	RangeHeadPath = ".git/greenlight.head"
	ShallowPath   = ".git/shallow"
	PackPath      = ".git/objects/pack/pack-base.pack"
)

// Format is the version of the archive's layout.
const Format = 1

// A Manifest says where an archive's files came from.
type Manifest struct {
	Format int `json:"format"`
	// Head, Base and Uncommitted are as in pb.Source.
	Head        string `json:"head"`
	Base        string `json:"base"`
	Uncommitted int    `json:"uncommitted"`
	// UncommittedPaths are the first few of those files.
	UncommittedPaths []string `json:"uncommitted_paths,omitempty"`
	// Branch is the full name of the branch that Head was taken from, if it was taken from one.
	Branch string `json:"branch,omitempty"`
	// Branches are those that a check may compare the work with: the commit of each, by its full name.
	Branches map[string]string `json:"branches,omitempty"`
	// AutoCRLF is the checkout's core.autocrlf: how its bytes become blobs.
	AutoCRLF string `json:"autocrlf,omitempty"`
	// Excludes is the checkout's .git/info/exclude.
	Excludes string `json:"excludes,omitempty"`
	// Submodules are folders whose content is present but belongs to other repositories.
	Submodules []string `json:"submodules,omitempty"`
	// Filters are the configured git filters, such as "lfs". Only the user's
	// machine can run them, so files under one cannot be committed here.
	Filters []string `json:"filters,omitempty"`
	// Filtered are the files of the base that are under one, sorted.
	Filtered []string `json:"filtered,omitempty"`
}

// An Archive is an open source archive. The zero value is an empty repository.
type Archive struct {
	Manifest Manifest
	// Dir is a folder for what is derived from the archive, evicted with it.
	Dir string

	zip   *zip.Reader
	file  *os.File
	files map[string]*zip.File
	paths []string
}

// OpenArchive opens and checks an archive. It may come from anyone.
func OpenArchive(name string) (*Archive, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	a := &Archive{file: file}
	if err := a.load(); err != nil {
		return nil, errors.Join(fmt.Errorf("not a source archive: %w", err), file.Close())
	}
	return a, nil
}

// load reads the list of files and the manifest.
func (a *Archive) load() error {
	size, err := a.file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	in := &directoryReader{ReaderAt: a.file}
	a.zip, err = zip.NewReader(in, size)
	if err != nil {
		return err
	}
	in.opened = true
	a.files = make(map[string]*zip.File, len(a.zip.File))
	return a.index()
}

const (
	maxDirectoryBytes   = 160 << 20
	maxDirectoryEntries = 600_000
	// entrySignature begins each entry of a zip's list of files.
	entrySignature = "PK\x01\x02"
)

// A directoryReader bounds an archive's list of files, all of which is taken into memory before any can be looked at.
type directoryReader struct {
	io.ReaderAt
	opened         bool
	bytes, entries int
}

func (r *directoryReader) ReadAt(p []byte, offset int64) (int, error) {
	n, err := r.ReaderAt.ReadAt(p, offset)
	if r.opened {
		return n, err
	}
	r.bytes += n
	r.entries += bytes.Count(p[:n], []byte(entrySignature))
	if r.bytes > maxDirectoryBytes || r.entries > maxDirectoryEntries {
		return 0, errors.New("it lists too many files")
	}
	return n, err
}

func (a *Archive) index() error {
	var total uint64
	for _, file := range a.zip.File {
		total += min(file.UncompressedSize64, MaxArchiveSize+1)
		name := strings.TrimSuffix(file.Name, "/")
		if !IsLocal(name) || a.files[name] != nil || file.Method != zip.Store || total > MaxArchiveSize {
			return fmt.Errorf("bad entry %q", file.Name)
		}
		if !file.Mode().IsDir() {
			a.files[name] = file
		}
	}
	a.paths = slices.DeleteFunc(slices.Sorted(maps.Keys(a.files)), InGitDir)
	manifest, err := a.Read(ManifestPath)
	if err != nil {
		return err
	}
	m := &a.Manifest
	if err := json.Unmarshal(manifest.GetContent(), m); err != nil {
		return err
	}
	if m.Format > Format {
		return fmt.Errorf("format %d is from a newer Greenlight; upgrade the server", m.Format)
	}
	if !git.IsObjectID(m.Base) || (m.Head != "" && !git.IsObjectID(m.Head)) {
		return errors.New("bad commit id")
	}
	return nil
}

// Close releases the file.
func (a *Archive) Close() {
	if a.zip != nil {
		_ = a.file.Close() // only read from
	}
}

// Entries returns everything that a sandbox starts with, .git included.
func (a *Archive) Entries() []*zip.File {
	if a.zip == nil {
		return nil
	}
	return a.zip.File
}

// Paths lists the repository's files, sorted. The caller must not change the list.
func (a *Archive) Paths() []string { return a.paths }

// Has reports whether path is a file of the base.
func (a *Archive) Has(path string) bool { return a.files[path] != nil }

// Entry returns a file of the base, or nil.
func (a *Archive) Entry(path string) *zip.File { return a.files[path] }

// Open streams one file.
func (a *Archive) Open(path string) (io.ReadCloser, error) {
	if !a.Has(path) {
		return nil, fmt.Errorf("%s: %w", path, fs.ErrNotExist)
	}
	return a.files[path].Open()
}

// Read returns one file. One that is over MaxFileSize gives ErrTooLarge.
func (a *Archive) Read(path string) (*pb.Change, error) {
	reader, err := a.Open(path)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	file := a.files[path]
	if file.UncompressedSize64 > MaxFileSize {
		return nil, fmt.Errorf("%s: %w", path, ErrTooLarge)
	}
	change := &pb.Change{Path: path, Mode: modeOf(file.Mode()), Content: make([]byte, file.UncompressedSize64)}
	_, err = io.ReadFull(reader, change.GetContent())
	return change, err
}

func modeOf(mode fs.FileMode) pb.FileMode {
	switch {
	case mode&fs.ModeSymlink != 0:
		return pb.FileMode_FILE_MODE_LINK
	case mode&0o100 != 0:
		return pb.FileMode_FILE_MODE_EXECUTABLE
	}
	return pb.FileMode_FILE_MODE_REGULAR
}

// Perm is the permission that a file of the given mode is written with.
func Perm(mode pb.FileMode) fs.FileMode {
	if mode == pb.FileMode_FILE_MODE_EXECUTABLE {
		return 0o755
	}
	return 0o644
}
