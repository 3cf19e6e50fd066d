package delivery

import (
	"context"
	"errors"
	"io/fs"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
)

// maxFileToEdit is well under the 4 MiB that a client takes in one message.
const maxFileToEdit = 3 << 20

// ReadFile gives one file as a run's work has it, or nil if it has none of that name.
func (c Committer) ReadFile(ctx context.Context, record *pb.Record, path string) (*pb.Change, error) {
	if err := tree.CheckPath(path); err != nil {
		return nil, refusal.Invalid(err)
	}
	view, err := c.Sources.View(ctx, record.GetRun().GetSource(), record.GetChanges())
	if err != nil {
		return nil, err
	}
	defer view.Close()
	file, err := view.Read(path)
	switch {
	case !view.Has(path) && view.Below(path):
		return nil, refusal.Invalidf("%s is a folder; name a file in it", path)
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case errors.Is(err, tree.ErrTooLarge) || len(file.GetContent()) > maxFileToEdit:
		return nil, refusal.Invalidf("%s is over %d MiB; change it with a patch", path, maxFileToEdit>>20)
	case file.GetMode() == pb.FileMode_FILE_MODE_LINK:
		return nil, refusal.Invalidf("%s is a link; name the file that it points to, or change it with a patch", path)
	}
	return file, err
}
