package executor

import (
	"archive/tar"
	"archive/zip"
	"context"
	"errors"
	"io"
	"io/fs"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

// baseTime dates the files of the base. It is long past, so that to make and to
// every cache a changed file is newer than whatever setup built from the old one.
var baseTime = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

// maxLinkTarget is the longest path that Linux takes.
const maxLinkTarget = 4096

// addBase streams files of the archive, which may be of any size.
func addBase(w *tar.Writer, files []*zip.File, modified time.Time) error {
	for _, file := range files {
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
		if err := errors.Join(err, content.Close()); err != nil {
			return err
		}
	}
	return nil
}

// write makes files in the sandbox as changes describe them.
func write(ctx context.Context, box *sandbox.Box, changes []*pb.Change) error {
	var remove []string
	for _, change := range changes {
		if tree.Deleted(change) {
			remove = append(remove, change.GetPath())
		}
	}
	return box.Unpack(ctx, remove, func(w *tar.Writer) error { return addChanges(w, changes) })
}

func addChanges(w *tar.Writer, changes []*pb.Change) error {
	for _, change := range changes {
		content := change.GetContent()
		header := &tar.Header{Name: change.GetPath(), Mode: int64(tree.Perm(change.GetMode())), Size: int64(len(content))}
		if tree.Deleted(change) {
			continue
		}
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
