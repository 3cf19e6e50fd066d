package gateway

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	workerv1 "github.com/greenlight/greenlight/gen/greenlight/worker/v1"
	"github.com/greenlight/greenlight/internal/agent"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/model"
	"github.com/greenlight/greenlight/internal/runs"
)

// chooseModel gives a model to a run that names none: the server's, or else one that the endpoint serves.
func (g *Gateway) chooseModel(ctx context.Context, spec *pb.RunSpec) error {
	if spec.GetModel() == "" {
		spec.Model = g.Model
	}
	if !slices.Contains(runs.Models(spec), "") || spec.GetKind() == pb.RunKind_RUN_KIND_TRIAL {
		return nil
	}
	served, err := g.catalog.models(ctx, g.Bus)
	if err != nil {
		return err
	}
	allowed := slices.DeleteFunc(slices.Clone(served), func(listed *workerv1.Model) bool { return !g.allowsModel(listed.GetName()) })
	if len(allowed) == 0 && len(served) > 0 {
		return forbid("the endpoint lists none of the models that the operator allows with --allow-model; name one with --model")
	}
	spec.Model, err = model.Choose(allowed)
	if err != nil {
		return invalid(err)
	}
	return nil
}

// A catalog knows what the workers' endpoint serves.
type catalog struct {
	asking singleflight.Group
	last   atomic.Pointer[servedModels]
}

type servedModels struct {
	models []*workerv1.Model
	time   time.Time
}

// catalogLife lets the runs of a batch share one answer.
const catalogLife = 10 * time.Second

// models asks a worker. While none answers, or the endpoint is down, the last list serves, so that runs are still taken.
func (c *catalog) models(ctx context.Context, b *bus.Bus) ([]*workerv1.Model, error) {
	if last := c.last.Load(); last != nil && time.Since(last.time) < catalogLife {
		return last.models, nil
	}
	_, err, _ := c.asking.Do("", func() (any, error) {
		served, err := askForModels(context.WithoutCancel(ctx), b)
		if err == nil {
			c.last.Store(&servedModels{models: served, time: time.Now()})
		}
		return nil, err
	})
	last := c.last.Load()
	if last != nil && (err == nil || status.Code(err) == codes.Unavailable) {
		return last.models, nil
	}
	return nil, err
}

func askForModels(ctx context.Context, b *bus.Bus) ([]*workerv1.Model, error) {
	ctx, stop := context.WithTimeout(ctx, agent.ListTimeout+5*time.Second)
	defer stop()
	list := new(workerv1.ModelList)
	answer, err := b.JS.Conn().RequestWithContext(ctx, bus.ModelsSubject, nil)
	if err == nil {
		err = proto.Unmarshal(answer.Data, list)
	}
	if err != nil {
		return nil, status.Errorf(codes.Unavailable, "no worker says which models its endpoint serves (%v); name one with --model", err)
	}
	if list.GetError() == "" {
		return list.GetModels(), nil
	}
	problem := "no model is named with --model, and the endpoint gave no list to choose from: " + list.GetError()
	if list.GetTransient() {
		return nil, status.Error(codes.Unavailable, problem)
	}
	return nil, invalid(errors.New(problem))
}
