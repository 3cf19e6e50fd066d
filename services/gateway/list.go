package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/runs"
)

// An index holds the short form of every run. It is built by the first list,
// and each later one reads the records written since, so it is never stale.
type index struct {
	mu       sync.Mutex
	sequence uint64
	runs     map[string]*pb.Run
	// active counts each tenant's runs that have not ended.
	active map[string]int
	// pruned is how many runs were left when the removed ones were last dropped.
	pruned int
}

func (x *index) countActive(ctx context.Context, b *bus.Bus, tenant string) (int, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	err := x.update(ctx, b)
	return x.active[tenant], err
}

// countStates gives up rather than wait for a list that is being built.
func (x *index) countStates(ctx context.Context, b *bus.Bus) (map[pb.RunState]int, error) {
	for !x.mu.TryLock() {
		if err := bus.Sleep(ctx, 5*time.Millisecond); err != nil {
			return nil, err
		}
	}
	defer x.mu.Unlock()
	err, counts := x.update(ctx, b), map[pb.RunState]int{}
	for _, run := range x.runs {
		counts[run.GetState()]++
	}
	return counts, err
}

// ListRuns implements RunService.
func (g *Gateway) ListRuns(ctx context.Context, request *pb.ListRunsRequest) (*pb.ListRunsResponse, error) {
	g.index.mu.Lock()
	defer g.index.mu.Unlock()
	if err := g.index.update(ctx, g.Bus); err != nil {
		return nil, err
	}
	var places []string
	caller := callerOf(ctx)
	for id, run := range g.index.runs {
		if !caller.Sees(run.GetTenant()) || expired(run) {
			continue
		}
		if states := request.GetStates(); !strings.HasPrefix(id, request.GetIdPrefix()) || len(states) > 0 && !slices.Contains(states, run.GetState()) {
			continue
		}
		if place := fmt.Sprintf("%020d%s", run.GetCreateTime().AsTime().UnixNano(), id); request.GetPageToken() == "" || place < request.GetPageToken() {
			places = append(places, place)
		}
	}
	slices.Sort(places)
	slices.Reverse(places)
	response := new(pb.ListRunsResponse)
	if size := int(cmp.Or(request.GetPageSize(), 50)); len(places) > size {
		places, response.NextPageToken = places[:size], places[size-1]
	}
	for _, place := range places {
		response.Runs = append(response.Runs, g.index.runs[place[20:]])
	}
	return response, nil
}

func (x *index) update(ctx context.Context, b *bus.Bus) error {
	if x.sequence == 0 {
		if err := x.load(ctx, b); err != nil {
			return err
		}
	}
	if len(x.runs) > x.pruned+x.pruned/10 {
		maps.DeleteFunc(x.runs, func(_ string, run *pb.Run) bool { return expired(run) })
		x.pruned = len(x.runs)
	}
	for {
		message, err := b.Next(ctx, bus.States, x.sequence)
		if errors.Is(err, bus.ErrNotFound) {
			return nil
		}
		if err := x.add(ctx, b, message, err); err != nil {
			return err
		}
		x.sequence = message.Sequence
	}
}

// load reads only the newest record of each run.
func (x *index) load(ctx context.Context, b *bus.Bus) error {
	before, err := b.End(ctx, b.Runs)
	if err != nil {
		return err
	}
	subjects, err := b.Subjects(ctx, b.Runs, bus.States)
	if err != nil {
		return err
	}
	x.runs, x.active = map[string]*pb.Run{}, map[string]int{}
	for _, subject := range subjects {
		message, err := b.Last(ctx, subject)
		if err := x.add(ctx, b, message, err); err != nil {
			return err
		}
	}
	x.sequence = before
	return nil
}

func (x *index) add(ctx context.Context, b *bus.Bus, message bus.Message, err error) error {
	record := new(pb.Record)
	if err == nil {
		err = b.Decode(ctx, message.Data, record)
	}
	if errors.Is(err, bus.ErrNotFound) { // the run is being removed
		return nil
	}
	if run := record.GetRun(); err == nil {
		if before := x.runs[run.GetId()]; before != nil && !runs.Final(before) {
			x.active[before.GetTenant()]--
		}
		if !runs.Final(run) {
			x.active[run.GetTenant()]++
		}
		x.runs[run.GetId()] = &pb.Run{
			Id: run.GetId(), State: run.GetState(), Reason: prefix(run.GetReason(), 1000), Cause: run.GetCause(), Branch: run.GetBranch(),
			Usage: run.GetUsage(), CreateTime: run.GetCreateTime(), UpdateTime: run.GetUpdateTime(), RemoveTime: run.GetRemoveTime(), Tenant: run.GetTenant(), Submitter: run.GetSubmitter(),
			Spec: &pb.RunSpec{Kind: run.GetSpec().GetKind(), Task: prefix(run.GetSpec().GetTask(), 200)},
		}
	}
	return err
}

// prefix copies up to n bytes of text, without half a character.
func prefix(text string, n int) string {
	return strings.Clone(strings.ToValidUTF8(text[:min(n, len(text))], ""))
}
