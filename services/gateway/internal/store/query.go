package store

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

const defaultPageSize = 50

// A Query selects runs. An empty field selects all.
type Query struct {
	// Sees says whose runs are wanted. It must be set.
	Sees     func(tenant string) bool
	States   []pb.RunState
	Labels   map[string]string
	IDPrefix string
	// These three are as in ListRunsRequest.
	Search, Submitter string
	Kind              pb.RunKind
	// Where is a further condition.
	Where func(state pb.RunState, submitter string) bool
	// FirstRunID selects the follow-ups of the branch that this run made.
	FirstRunID string
	// PageSize zero is 50.
	PageSize int
	// PageToken is the one that came with the page before.
	PageToken string
}

// List gives the short form of runs, newest first. The token for the next page is empty after the last.
func (x *Index) List(ctx context.Context, query Query) (page []*pb.Run, nextPageToken string, err error) {
	err = x.read(ctx, func(t *table) error {
		page, nextPageToken, err = query.page(t, time.Now())
		if err != nil {
			return err
		}
		return x.addOrigins(ctx, t, page)
	})
	return page, nextPageToken, err
}

func (q Query) page(t *table, now time.Time) (page []*pb.Run, nextPageToken string, err error) {
	candidates := t.sorted
	if q.PageToken != "" {
		candidates = candidates[:t.position(q.PageToken)]
	}
	size := cmp.Or(q.PageSize, defaultPageSize)
	labels := labelFilterOf(q.Labels)
	words := strings.Fields(strings.ToLower(q.Search))
	for _, l := range slices.Backward(candidates) {
		if !l.labels.mayHold(labels) || !q.selects(l) || !l.hasWords(words) || l.removed(now) {
			continue
		}
		run := new(pb.Run)
		if err := proto.Unmarshal(l.short, run); err != nil {
			return nil, "", err
		}
		if !hasLabels(run, q.Labels) {
			continue
		}
		if len(page) == size {
			return page, sortKey(page[size-1]), nil
		}
		page = append(page, run)
	}
	return page, "", nil
}

// selects looks at all but the labels and the search.
func (q Query) selects(l *listing) bool {
	wantedState := len(q.States) == 0 || slices.Contains(q.States, l.state)
	wantedBranch := q.FirstRunID == "" || q.FirstRunID == l.firstRunID
	wantedKind := q.Kind == pb.RunKind_RUN_KIND_UNSPECIFIED || q.Kind == l.kind
	wantedSubmitter := q.Submitter == "" || strings.EqualFold(q.Submitter, l.submitter)
	if q.Where != nil && !q.Where(l.state, l.submitter) {
		return false
	}
	return wantedState && wantedBranch && wantedKind && wantedSubmitter && strings.HasPrefix(l.id(), q.IDPrefix) && q.Sees(l.tenant)
}

func hasLabels(run *pb.Run, labels map[string]string) bool {
	for key, wanted := range labels {
		value, found := run.GetSpec().GetLabels()[key]
		if !found || value != wanted {
			return false
		}
	}
	return true
}

// ActiveRuns counts a tenant's runs that have not ended.
func (x *Index) ActiveRuns(ctx context.Context, tenant string) (count int, err error) {
	err = x.read(ctx, func(t *table) error {
		count = t.activeByTenant[tenant]
		return nil
	})
	return count, err
}

// StoredBytes adds up what a tenant's runs store of their own.
func (x *Index) StoredBytes(ctx context.Context, tenant string) (total uint64, err error) {
	err = x.read(ctx, func(t *table) error {
		now := time.Now()
		for _, l := range t.sorted {
			if l.tenant == tenant && !l.removed(now) {
				total += l.storedBytes
			}
		}
		return nil
	})
	return total, err
}

func (x *Index) activeByState(ctx context.Context) (counts map[pb.RunState]int, err error) {
	err = x.read(ctx, func(t *table) error {
		counts = maps.Clone(t.activeByState)
		return nil
	})
	return counts, err
}
