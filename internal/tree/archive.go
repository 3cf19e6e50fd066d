// Package tree holds a run's code: the base as an archive, the work as a
// change set on top of it, and the rules for what a change set may contain.
package tree

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// A source archive is an uncompressed zip of a checkout: the files with the
// bytes they have on disk, and a small .git that holds recent history and these.
const (
	ManifestPath = ".git/greenlight.json"
	// ConfigPath is a copy of greenlight.yaml, which may itself be ignored by git.
	ConfigPath = ".git/greenlight.yaml"
	// ReviewPath is the diff that a review is about.
	ReviewPath  = ".git/review.diff"
	ShallowPath = ".git/shallow"
	PackPath    = ".git/objects/pack/pack-base.pack"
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

	zip   *zip.ReadCloser
	files map[string]*zip.File
	paths []string
}

var objectID = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

// OpenArchive opens and checks an archive. It may come from anyone.
func OpenArchive(name string) (*Archive, error) {
	reader, err := zip.OpenReader(name)
	if err != nil {
		return nil, fmt.Errorf("not a source archive: %w", err)
	}
	a := &Archive{zip: reader, files: make(map[string]*zip.File, len(reader.File))}
	if err := a.index(); err != nil {
		return nil, errors.Join(fmt.Errorf("not a source archive: %w", err), reader.Close())
	}
	return a, nil
}

func (a *Archive) index() error {
	var total uint64
	for _, file := range a.zip.File {
		total += min(file.UncompressedSize64, MaxArchiveSize+1)
		name := strings.TrimSuffix(file.Name, "/")
		if !isLocal(name) || a.files[name] != nil || file.Method != zip.Store || total > MaxArchiveSize {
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
	if !objectID.MatchString(m.Base) || (m.Head != "" && !objectID.MatchString(m.Head)) {
		return errors.New("bad commit id")
	}
	return nil
}

// Close releases the file.
func (a *Archive) Close() {
	if a.zip != nil {
		_ = a.zip.Close() // only read from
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
