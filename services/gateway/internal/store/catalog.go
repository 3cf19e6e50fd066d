package store

import (
	"context"
	"time"

	"golang.org/x/sync/singleflight"
	"google.golang.org/protobuf/proto"

	workerv1 "github.com/greenlight/greenlight/gen/greenlight/worker/v1"
	"github.com/greenlight/greenlight/internal/bus"
)

// catalogWait is how long a worker's answer may hold up the creation of a run.
const catalogWait = 5 * time.Second

// A Catalog asks the workers what their endpoint serves, as only they have its key.
// Runs that are created at the same time share one answer.
type Catalog struct {
	bus    *bus.Bus
	asking singleflight.Group
}

// Models is nil if no worker answers.
func (c *Catalog) Models(ctx context.Context) *workerv1.ModelList {
	shared, err, _ := c.asking.Do("", func() (any, error) {
		ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), catalogWait)
		defer stop()
		answer, err := c.bus.JS.Conn().RequestWithContext(ctx, bus.ModelsSubject, nil)
		if err != nil {
			return nil, err
		}
		list := new(workerv1.ModelList)
		return list, proto.Unmarshal(answer.Data, list)
	})
	if err != nil {
		return nil
	}
	return shared.(*workerv1.ModelList)
}
