package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/grpc/status"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	workerv1 "github.com/greenlight/greenlight/gen/greenlight/worker/v1"
	"github.com/greenlight/greenlight/internal/agent"
	"github.com/greenlight/greenlight/internal/model"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/services/gateway/internal/machine"
)

// settleModels gives a new run that names no model the server's, or else one that the endpoint serves.
// If no worker can list those now, the run is taken all the same, and its first job lists them.
func (g *Gateway) settleModels(ctx context.Context, in *machine.Create) error {
	spec := in.Run.GetSpec()
	spec.Model = cmp.Or(spec.GetModel(), g.Model)
	if !runs.NeedsModel(spec) {
		return g.priceAndBound(in)
	}
	list := g.catalog.list(ctx, g.Bus)
	switch {
	case list == nil || list.GetTransient():
		in.ModelPending = true
		asked := spec.GetLimits().GetMaxCost() // its default depends on the model, and comes before its cap
		err := g.bound(in.Run)
		spec.Limits.MaxCost = asked
		return err
	case list.GetError() != "":
		return invalid(errors.New(list.GetError()))
	}
	return g.choose(in, list.GetModels())
}

// chooseLate makes an input of the result of that first job.
func (g *Gateway) chooseLate(ctx context.Context, id string, finished machine.Finished) (machine.Input, error) {
	record, _, err := g.Bus.Record(ctx, id)
	if err != nil {
		return nil, err
	}
	in := machine.Create{Run: record.GetRun()}
	if err := g.choose(&in, finished.Result.GetModels().GetModels()); err != nil {
		stop := &pb.Stop{Cause: pb.Cause_CAUSE_SETUP, Reason: status.Convert(err).Message()}
		finished.Result = &pb.JobResult{Usage: finished.Result.GetUsage(), Value: &pb.JobResult_Stop{Stop: stop}}
		return finished, nil
	}
	return machine.Chosen{Finished: finished, Spec: in.Run.GetSpec(), CostUnasked: in.CostUnasked}, nil
}

func (g *Gateway) choose(in *machine.Create, served []*workerv1.Model) error {
	name, err := g.ChooseModel(served)
	if err != nil {
		return err
	}
	in.Run.Spec.Model = name
	return g.priceAndBound(in)
}

// ChooseModel takes one of the served models that the operator allows.
func (s Settings) ChooseModel(served []*workerv1.Model) (string, error) {
	forbidden := func(listed *workerv1.Model) bool { return !s.allowsModel(listed.GetName()) }
	allowed := slices.DeleteFunc(slices.Clone(served), forbidden)
	if len(allowed) == 0 && len(served) > 0 {
		return "", forbid("the endpoint lists none of the models that the operator allows with --allow-model; name one with --model")
	}
	name, err := model.Choose(allowed, s.Listings)
	if err != nil {
		return "", invalid(err)
	}
	return name, nil
}

// priceAndBound holds a run whose models are known to the operator's policy, and adds their prices and window.
func (g *Gateway) priceAndBound(in *machine.Create) error {
	spec := in.Run.GetSpec()
	unpriced := func(name string) bool { return g.Listings[name].Price == nil }
	if limits := spec.GetLimits(); limits.GetMaxCost() == 0 && !slices.ContainsFunc(runs.Models(spec), unpriced) {
		limits.MaxCost, in.CostUnasked = machine.DefaultCost, true
	}
	if err := g.bound(in.Run); err != nil {
		return err
	}

	const smallestWindow = 4000
	spec.Prices = map[string]*pb.Price{}
	var windows []uint32
	for _, name := range runs.Models(spec) {
		listing, known := g.Listings[name]
		windows = append(windows, max(cmp.Or(listing.Window, agent.DefaultWindow), smallestWindow))
		if known {
			spec.Prices[name] = listing.Price
		} else if spec.GetLimits().GetMaxCost() > 0 && spec.GetKind() != pb.RunKind_RUN_KIND_TRIAL {
			return invalid(fmt.Errorf("a cost limit needs the price of %s: the operator gives it with --price %[1]s=INPUT/OUTPUT, "+
				"in dollars per million tokens, or with a --price-list that has this very name; or limit tokens instead", name))
		}
	}
	spec.ContextWindow = cmp.Or(spec.GetContextWindow(), slices.Min(windows))
	return nil
}
