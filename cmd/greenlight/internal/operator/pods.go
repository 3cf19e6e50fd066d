package operator

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/host"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	"github.com/greenlight/greenlight/services/executor"
)

// podFlags are for --sandbox kubernetes.
type podFlags struct {
	namespace, guestImage, canary                    string
	openNetwork                                      bool
	nodeSelector, tolerations, pullSecrets, requests []string
}

// defaultRequests are low, as a sandbox mostly waits for the model.
var defaultRequests = []string{"cpu=250m", "memory=512Mi", "ephemeral-storage=1Gi"}

func (p *podFlags) define(flags *pflag.FlagSet) {
	flags.StringVar(&p.namespace, "pod-namespace", "greenlight-sandboxes", "the `namespace` of the sandboxes' pods")
	flags.StringVar(&p.guestImage, "pod-guest-image", "", "this build's `image`, from which each pod copies its guest")
	flags.StringVar(&p.canary, "pod-canary", "", "`IP:PORT` of this executor; a pod that can connect to it is refused")
	flags.BoolVar(&p.openNetwork, "pod-open-network", false, "use pods even if no network policy keeps them in")
	flags.StringSliceVar(&p.nodeSelector, "pod-node-selector", nil, "`LABEL=VALUE` that a pod's node must have")
	flags.StringSliceVar(&p.tolerations, "pod-toleration", nil, "a `taint` that pods tolerate, as KEY[=VALUE][:EFFECT]")
	flags.StringSliceVar(&p.pullSecrets, "pod-pull-secret", nil, "the `name` of a secret in the pods' namespace, for pulling images")
	flags.StringSliceVar(&p.requests, "pod-requests", nil,
		"`RESOURCE=AMOUNT` that the scheduler keeps for each pod (default "+strings.Join(defaultRequests, ",")+")")
}

// readPods needs the limits to have been read.
func (o *Flags) readPods(config *host.Config) error {
	processes := o.flags.Lookup("processes")
	switch {
	case o.guestImage == "":
		return errors.New("--sandbox kubernetes needs --pod-guest-image, the name by which the cluster pulls this build's image")
	case o.setupNetwork != "":
		return errors.New("--setup-network is for Docker; a pod's network is that of its namespace's policies")
	case processes.Value.String() != processes.DefValue:
		return errors.New("a pod cannot set --processes; set podPidsLimit in the kubelets of the sandboxes' nodes")
	}
	pods := executor.Pods{
		Namespace: o.namespace, GuestImage: o.guestImage, RuntimeClass: o.Runtime, PullSecrets: option.Trimmed(o.pullSecrets),
		CPUs: config.Limits.CPUs, Memory: config.Limits.Memory, Disk: config.Limits.Disk,
		NodeSelector: map[string]string{},
	}
	if !o.openNetwork {
		if err := checkCanary(o.canary); err != nil {
			return err
		}
		pods.Canary = o.canary
	}
	for _, text := range option.Trimmed(o.nodeSelector) {
		label, value, found := strings.Cut(text, "=")
		if !found || label == "" {
			return fmt.Errorf("--pod-node-selector %q is not LABEL=VALUE", text)
		}
		pods.NodeSelector[label] = value
	}
	for _, text := range option.Trimmed(o.tolerations) {
		if err := pods.AddToleration(text); err != nil {
			return fmt.Errorf("--pod-toleration %w", err)
		}
	}
	for _, text := range slices.Concat(defaultRequests, option.Trimmed(o.requests)) {
		if err := pods.AddRequest(text); err != nil {
			return fmt.Errorf("--pod-requests %w", err)
		}
	}
	config.Pods = pods
	return nil
}

// checkCanary refuses an address that no pod could reach anyway, as that test would always pass.
func checkCanary(address string) error {
	ip, port, _ := net.SplitHostPort(address)
	parsed, err := netip.ParseAddr(ip)
	number, _ := strconv.ParseUint(port, 10, 16)
	if err != nil || !parsed.IsGlobalUnicast() || number == 0 {
		return errors.New("--sandbox kubernetes needs --pod-canary IP:PORT, an address of this machine to which pods have a route, " +
			"to test that a network policy keeps them in; --pod-open-network goes on without")
	}
	return nil
}
