package delivery

import (
	"context"
	"sync"
)

// These bound, on each gateway, the work that waits on git hosts. A remote that never answers
// can take only a part of its tenant's turns, and a tenant only a part of the gateway's.
const (
	turnsPerRemote   = 4
	fetchesPerTenant = 8
	pushesPerTenant  = 16
	// PublisherSlots is how many jobs a Publisher should be given at once.
	PublisherSlots = 128
)

// turns shares out one kind of work among tenants and their remotes.
type turns struct {
	perTenant int

	mu sync.Mutex
	// taken counts by tenant and remote. The remote "" holds the tenant's total.
	taken map[tenantRemote]int
	// freed is closed, and replaced, whenever a turn ends.
	freed chan struct{}
}

type tenantRemote struct{ tenant, remote string }

func newTurns(perTenant int) *turns {
	return &turns{perTenant: perTenant, taken: map[tenantRemote]int{}, freed: make(chan struct{})}
}

// take waits for a turn, which lasts until done is called. It gives one that is free even if ctx has ended.
func (t *turns) take(ctx context.Context, tenant, remote string) (done func(), err error) {
	own, total := tenantRemote{tenant, remote}, tenantRemote{tenant: tenant}
	for {
		t.mu.Lock()
		if t.taken[own] < turnsPerRemote && t.taken[total] < t.perTenant {
			t.taken[own]++
			t.taken[total]++
			t.mu.Unlock()
			return func() { t.release(own, total) }, nil
		}
		freed := t.freed
		t.mu.Unlock()
		select {
		case <-freed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (t *turns) release(keys ...tenantRemote) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, key := range keys {
		t.taken[key]--
		if t.taken[key] == 0 {
			delete(t.taken, key)
		}
	}
	close(t.freed)
	t.freed = make(chan struct{})
}
