package create

import (
	"cmp"
	"context"
	"slices"

	"google.golang.org/grpc/status"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	workerv1 "github.com/greenlight/greenlight/gen/greenlight/worker/v1"
	"github.com/greenlight/greenlight/internal/agent"
	"github.com/greenlight/greenlight/internal/model"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/services/gateway/internal/machine"
	"github.com/greenlight/greenlight/services/gateway/internal/policy"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
)

// smallestWindow is the least context window, in tokens, that a listing is believed to give.
const smallestWindow = 4000

// Models gives new runs their models, with prices and a context window.
type Models struct {
	Policy policy.Policy
	// Default is for runs that name none. Empty chooses among those that the endpoint serves.
	Default string
	// Listings are by model name.
	Listings map[string]model.Listing
	Catalog  interface {
		Models(context.Context) *workerv1.ModelList
	}
}

// settle gives a run that names no model the server's, or else one that the endpoint serves.
func (m Models) settle(ctx context.Context, in *machine.Create) error {
	spec := in.Run.GetSpec()
	spec.Model = cmp.Or(spec.GetModel(), m.Default)
	if !runs.NeedsModel(spec) {
		return m.priceAndBound(in)
	}
	served := m.Catalog.Models(ctx)
	switch {
	case served == nil || served.GetTransient():
		return m.postpone(in)
	case served.GetError() != "":
		return refusal.Invalidf("%s", served.GetError())
	}
	return m.choose(in, served.GetModels())
}

// postpone takes a run although no worker can list the models now. Its first job lists them, and ChooseLate goes on from there.
func (m Models) postpone(in *machine.Create) error {
	in.ModelPending = true
	limits := in.Run.GetSpec().GetLimits()
	// The default limit on cost depends on the model, and comes before the cap. So the cap must not fill it in yet.
	askedCost := limits.GetMaxCost()
	err := m.Policy.Bound(in.Run)
	limits.MaxCost = askedCost
	return err
}

// ChooseLate is the store.ModelChooser. What would have refused the run at its creation now stops it.
func (m Models) ChooseLate(run *pb.Run, listed machine.Finished) machine.Input {
	in := machine.Create{Run: run}
	err := m.choose(&in, listed.Result.GetModels().GetModels())
	if err != nil {
		stop := &pb.Stop{Cause: pb.Cause_CAUSE_SETUP, Reason: status.Convert(err).Message()}
		listed.Result = &pb.JobResult{Usage: listed.Result.GetUsage(), Value: &pb.JobResult_Stop{Stop: stop}}
		return listed
	}
	return machine.Chosen{Finished: listed, Spec: run.GetSpec(), CostUnasked: in.CostUnasked}
}

func (m Models) choose(in *machine.Create, served []*workerv1.Model) error {
	name, err := m.Policy.ChooseAllowedModel(served, m.Listings)
	if err != nil {
		return err
	}
	in.Run.Spec.Model = name
	return m.priceAndBound(in)
}

// priceAndBound holds a run whose models are known to the operator's policy, and adds their prices and window.
func (m Models) priceAndBound(in *machine.Create) error {
	spec := in.Run.GetSpec()
	names := runs.Models(spec)
	anyUnpriced := slices.ContainsFunc(names, func(name string) bool { return m.Listings[name].Price == nil })
	if spec.GetLimits().GetMaxCost() == 0 && !anyUnpriced {
		spec.Limits.MaxCost = machine.DefaultCost
		in.CostUnasked = true
	}
	if err := m.Policy.Bound(in.Run); err != nil {
		return err
	}

	needsPrices := spec.GetLimits().GetMaxCost() > 0 && runs.CallsModels(spec)
	spec.Prices = map[string]*pb.Price{}
	var windows []uint32
	for _, name := range names {
		listing, known := m.Listings[name]
		if known {
			spec.Prices[name] = listing.Price
		} else if needsPrices {
			return refusal.Invalidf("a cost limit needs the price of %s: the operator gives it with --price %[1]s=INPUT/OUTPUT, "+
				"in dollars per million tokens, or with a --price-list that has this very name; or limit tokens instead", name)
		}
		window := cmp.Or(listing.Window, agent.DefaultWindow)
		windows = append(windows, max(window, smallestWindow))
	}
	spec.ContextWindow = cmp.Or(spec.GetContextWindow(), slices.Min(windows))
	return nil
}
