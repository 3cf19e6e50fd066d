package executor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	guestv1 "github.com/greenlight/greenlight/gen/greenlight/guest/v1"
	"github.com/greenlight/greenlight/internal/agent"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/services/executor/internal/proxy"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

// maxHosts keeps a sandbox from filling the journal with host names.
const maxHosts = 50

// maxRefusals is how many refused connections are explained after one command.
const maxRefusals = 5

// A network is one sandbox's way out, and the record of its use.
type network struct {
	proxy.Proxy
	note func(text string, transient bool)

	mu      sync.Mutex
	seen    map[string]bool
	reached []string
	// refusals are those since the last call of explain.
	refusals []string
}

func (e Executor) network(ctx context.Context, work *queue.Work, hosts []string) *network {
	n := &network{seen: map[string]bool{}, note: func(text string, transient bool) { work.Journal.Note(ctx, text, transient) }}
	n.Hosts = hosts
	n.Cap = work.Run().GetSpec().GetCapHosts()
	n.Networks = e.Networks
	n.Upstream = e.Upstream
	n.Report = n.report
	return n
}

// attach gives a sandbox the proxy, if there is any host to reach. Otherwise it
// gets no proxy variables, which upset tests that mock their HTTP calls.
func (n *network) attach(box *sandbox.Box) {
	if len(n.Hosts) > 0 {
		box.SetProxy(n)
	}
}

func (n *network) report(host string, refusal error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if refusal != nil && len(n.refusals) < maxRefusals && !slices.Contains(n.refusals, refusal.Error()) {
		n.refusals = append(n.refusals, refusal.Error())
	}
	if n.seen[host] || len(n.seen) >= maxHosts {
		return
	}
	n.seen[host] = true
	if refusal != nil {
		n.note("network: "+refusal.Error(), false)
	} else {
		n.reached = append(n.reached, agent.Printable(host))
		n.note("connecting to "+host, true)
	}
}

func (n *network) hostsReached() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.reached)
}

// explain gives a line for each host that the last command wanted and did not get.
func (n *network) explain(exit *guestv1.Exit) (lines string) {
	for _, host := range exit.GetLookups() {
		if exit.GetCode() != 0 { // programs look names up in passing, and do well without
			bypassed := fmt.Errorf("a program went round the proxy to reach %s; for setup, the operator's --setup-network allows that",
				host)
			n.report(host, cmp.Or(n.CheckName(host), bypassed))
		}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, refusal := range n.refusals {
		lines += "\n[Network: " + refusal + ".]"
	}
	n.refusals = nil
	return lines
}
