package store

import (
	"maps"
	"slices"
	"strings"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

// A table is the index's memory: every run's listing, in the order of creation.
type table struct {
	byID   map[string]*listing
	sorted []*listing
	// These count the runs that have not ended.
	activeByTenant map[string]int
	activeByState  map[pb.RunState]int
	// sizeAfterPrune is how many runs were left when the removed ones were last dropped.
	sizeAfterPrune int
}

func newTable(byID map[string]*listing) *table {
	t := &table{byID: byID, activeByTenant: map[string]int{}, activeByState: map[pb.RunState]int{}}
	t.sorted = slices.SortedFunc(maps.Values(byID), func(a, b *listing) int { return strings.Compare(a.sortKey, b.sortKey) })
	for _, l := range t.sorted {
		t.count(l, 1)
	}
	return t
}

func (t *table) count(l *listing, by int) {
	if !slices.Contains(runs.FinalStates, l.state) {
		t.activeByTenant[l.tenant] += by
		t.activeByState[l.state] += by
	}
}

// position is where a sort key is, or would be.
func (t *table) position(sortKey string) int {
	at, _ := slices.BinarySearchFunc(t.sorted, sortKey, func(l *listing, key string) int { return strings.Compare(l.sortKey, key) })
	return at
}

// set adds a run, or replaces what is known of it.
func (t *table) set(run *pb.Run) {
	l := newListing(run)
	t.count(l, 1)
	before := t.byID[run.GetId()]
	if before != nil {
		t.count(before, -1)
		if before.sortKey == l.sortKey {
			*before = *l
			return
		}
		at := t.position(before.sortKey) // an earlier run under the same idempotency key
		t.sorted = slices.Delete(t.sorted, at, at+1)
	}
	t.byID[run.GetId()] = l
	t.sorted = slices.Insert(t.sorted, t.position(l.sortKey), l)
}

// prune drops the runs that have been removed. That walks all runs, so it waits until there are a tenth more.
func (t *table) prune(now time.Time) {
	if len(t.sorted) <= t.sizeAfterPrune+t.sizeAfterPrune/10 {
		return
	}
	t.sorted = slices.DeleteFunc(t.sorted, func(l *listing) bool { return l.removed(now) })
	maps.DeleteFunc(t.byID, func(_ string, l *listing) bool { return l.removed(now) })
	t.sizeAfterPrune = len(t.sorted)
}
