package environment

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	guestv1 "github.com/greenlight/greenlight/gen/greenlight/guest/v1"
	"github.com/greenlight/greenlight/internal/agent"
	"github.com/greenlight/greenlight/services/executor/internal/proxy"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

// maxHosts keeps a sandbox from filling the journal with host names.
const maxHosts = 50

// maxRefusals is how many refused connections are explained after one command.
const maxRefusals = 5

// An Egress is one sandbox's way out, and the record of its use.
type Egress struct {
	proxy.Proxy
	note func(text string, transient bool)

	mu      sync.Mutex
	seen    map[string]bool
	reached []string
	// refusals are those since the last call of Explain.
	refusals []string
}

// Egress returns a way out to some hosts. Close it after use.
func (f Factory) Egress(ctx context.Context, hosts []string) *Egress {
	e := &Egress{seen: map[string]bool{}}
	e.note = func(text string, transient bool) { f.work.Journal.Note(ctx, text, transient) }
	e.Hosts = hosts
	e.Cap = f.work.Run().GetSpec().GetCapHosts()
	e.Networks = f.config.Networks
	e.Upstream = f.config.Upstream
	e.Report = e.report
	return e
}

// Attach gives a sandbox the proxy, if there is any host to reach. Otherwise it
// gets no proxy variables, which upset tests that mock their HTTP calls.
func (e *Egress) Attach(box *sandbox.Box) {
	if len(e.Hosts) > 0 {
		box.SetProxy(e)
	}
}

func (e *Egress) report(host string, refusal error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if refusal != nil && len(e.refusals) < maxRefusals && !slices.Contains(e.refusals, refusal.Error()) {
		e.refusals = append(e.refusals, refusal.Error())
	}
	if e.seen[host] || len(e.seen) >= maxHosts {
		return
	}
	e.seen[host] = true
	if refusal != nil {
		e.note("network: "+refusal.Error(), false)
	} else {
		e.reached = append(e.reached, agent.Printable(host))
		e.note("connecting to "+host, true)
	}
}

func (e *Egress) reachedHosts() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.reached)
}

// Explain gives a line for each host that the last command wanted and did not get.
func (e *Egress) Explain(exit *guestv1.Exit) (lines string) {
	const bypassed = "a program went round the proxy to reach %s; for setup, the operator's --setup-network allows that"
	if exit.GetCode() != 0 { // programs that succeed look names up in passing, and do well without
		for _, host := range exit.GetLookups() {
			e.report(host, cmp.Or(e.CheckName(host), fmt.Errorf(bypassed, host)))
		}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, refusal := range e.refusals {
		lines += "\n[Network: " + refusal + ".]"
	}
	e.refusals = nil
	return lines
}
