package runs

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// Hosts are those that the model's commands may reach, and setup when it runs on the work.
func Hosts(run *pb.Run) []string {
	hosts := slices.Concat(run.GetSpec().GetAllowHosts(), run.GetSpec().GetVerification().GetHosts())
	for _, plan := range run.GetPlans() {
		if InForce(plan) {
			hosts = append(hosts, plan.GetHosts()...)
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// CanonicalHost is the one spelling of a host's name.
func CanonicalHost(host string) string { return strings.TrimSuffix(strings.ToLower(host), ".") }

// hostName leaves out addresses, since the zone of an IPv6 one can end in any text.
var hostName = regexp.MustCompile(`^(\*\.)?[a-z0-9_.-]+$`)

// Covers reports whether one of some names and *.suffix patterns takes in a host, or all that a pattern does.
func Covers(patterns []string, host string) bool {
	host = CanonicalHost(host)
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		suffix, wild := strings.CutPrefix(CanonicalHost(pattern), "*")
		return host == suffix || wild && strings.HasSuffix(host, suffix) && (suffix == "" || hostName.MatchString(host))
	})
}

// CheckHosts says why the operator's cap rules out one of some hosts, if it does. An empty cap rules out none.
func CheckHosts(caps []string, hosts ...string) error {
	for _, host := range hosts {
		if len(caps) > 0 && !Covers(caps, host) {
			return fmt.Errorf("%.255s is not among the hosts that the operator allows with --cap-host: %s", host, strings.Join(caps, ", "))
		}
	}
	return nil
}
