package workspace

import (
	"archive/tar"
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	guestv1 "github.com/greenlight/greenlight/gen/greenlight/guest/v1"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

// BaseTime dates the files of the base. It is long past, so that to make and to
// every cache a changed file is newer than whatever setup built from the old one.
var BaseTime = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

// maxLinkTarget is the longest path that Linux takes.
const maxLinkTarget = 4096

// AddBase streams files of the archive, which may be of any size. With the zero time, the guest dates them now.
func AddBase(w *tar.Writer, files []*zip.File, modified time.Time) error {
	for _, file := range files {
		if err := addBaseFile(w, file, modified); err != nil {
			return err
		}
	}
	return nil
}

func addBaseFile(w *tar.Writer, file *zip.File, modified time.Time) error {
	content, err := file.Open()
	if err != nil {
		return err
	}
	header := &tar.Header{
		Name:    file.Name,
		Mode:    int64(file.Mode().Perm() & 0o755),
		Size:    int64(file.UncompressedSize64),
		ModTime: modified,
	}
	switch {
	case file.Mode().IsDir():
		header.Typeflag = tar.TypeDir
	case file.Mode()&fs.ModeSymlink != 0:
		target, _ := io.ReadAll(io.LimitReader(content, maxLinkTarget))
		header.Typeflag, header.Linkname, header.Size = tar.TypeSymlink, string(target), 0
	}
	err = w.WriteHeader(header)
	if err == nil {
		_, err = io.CopyN(w, content, header.Size)
	}
	return errors.Join(err, content.Close())
}

// Write makes files in the sandbox as changes describe them.
func Write(ctx context.Context, box *sandbox.Box, changes []*pb.Change) error {
	var remove []string
	for _, change := range changes {
		if tree.Deleted(change) {
			remove = append(remove, change.GetPath())
		}
	}
	return box.Unpack(ctx, remove, func(w *tar.Writer) error { return AddChanges(w, changes) })
}

// AddChanges writes the files that changes create or alter.
func AddChanges(w *tar.Writer, changes []*pb.Change) error {
	for _, change := range changes {
		if tree.Deleted(change) {
			continue
		}
		content := change.GetContent()
		header := &tar.Header{Name: change.GetPath(), Mode: int64(tree.Perm(change.GetMode())), Size: int64(len(content))}
		if change.GetMode() == pb.FileMode_FILE_MODE_LINK {
			header.Typeflag, header.Linkname, header.Size = tar.TypeSymlink, string(content), 0
			content = nil
		}
		if err := w.WriteHeader(header); err != nil {
			return err
		}
		if _, err := w.Write(content); err != nil {
			return err
		}
	}
	return nil
}

var modes = map[guestv1.Kind]pb.FileMode{
	guestv1.Kind_KIND_REGULAR:    pb.FileMode_FILE_MODE_REGULAR,
	guestv1.Kind_KIND_EXECUTABLE: pb.FileMode_FILE_MODE_EXECUTABLE,
	guestv1.Kind_KIND_LINK:       pb.FileMode_FILE_MODE_LINK,
}

// Fetch reads a file from the sandbox. What is not a file comes back as deleted.
func Fetch(ctx context.Context, box *sandbox.Box, name string, follow bool) (*pb.Change, error) {
	file, err := box.Read(ctx, name, follow)
	mode, isFile := modes[file.GetKind()]
	switch {
	case err != nil:
		return nil, err
	case !isFile:
		return &pb.Change{Path: name, Mode: pb.FileMode_FILE_MODE_DELETED}, nil
	case max(file.GetSize(), int64(len(file.GetContent()))) > tree.MaxFileSize:
		return nil, fmt.Errorf("%s: %w", name, tree.ErrTooLarge)
	}
	return &pb.Change{Path: name, Mode: mode, Content: file.GetContent()}, nil
}
