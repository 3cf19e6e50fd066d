package kubernetes

import (
	"fmt"
	"slices"
	"strings"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Settings are the operator's.
type Settings struct {
	Namespace string
	// GuestImage has the program greenlight-guest, of the same build as the executor.
	GuestImage string
	// Canary is an address of this process that the cluster's pods could reach, but for the network policy. Empty makes no test.
	Canary       string
	RuntimeClass string
	NodeSelector map[string]string
	Tolerations  []core.Toleration
	PullSecrets  []string
	// Requests are what the scheduler keeps for a sandbox. None counts above its limit.
	Requests core.ResourceList
	// CPUs, Memory and Disk are the limits of a sandbox, and what each service adds to its pod's.
	// The last two are in bytes. A Disk of zero is no limit.
	CPUs         float64
	Memory, Disk int64
}

// AddRequest takes a request as RESOURCE=AMOUNT.
func (s *Settings) AddRequest(text string) error {
	name, amount, _ := strings.Cut(text, "=")
	quantity, err := resource.ParseQuantity(amount)
	known := []core.ResourceName{core.ResourceCPU, core.ResourceMemory, core.ResourceEphemeralStorage}
	if err != nil || quantity.Sign() < 0 || !slices.Contains(known, core.ResourceName(name)) {
		return fmt.Errorf("%q is not such as cpu=500m, memory=1Gi or ephemeral-storage=2Gi", text)
	}
	if s.Requests == nil {
		s.Requests = core.ResourceList{}
	}
	s.Requests[core.ResourceName(name)] = quantity
	return nil
}

// AddToleration takes a taint as kubectl does, KEY[=VALUE][:EFFECT]. What is left out matches anything.
func (s *Settings) AddToleration(text string) error {
	taint, effect, _ := strings.Cut(text, ":")
	key, value, hasValue := strings.Cut(taint, "=")
	toleration := core.Toleration{Key: key, Value: value, Effect: core.TaintEffect(effect), Operator: core.TolerationOpExists}
	if hasValue {
		toleration.Operator = core.TolerationOpEqual
	}
	effects := []core.TaintEffect{"", core.TaintEffectNoSchedule, core.TaintEffectPreferNoSchedule, core.TaintEffectNoExecute}
	if key == "" || !slices.Contains(effects, toleration.Effect) {
		return fmt.Errorf("%q is not a taint such as pool=sandboxes:NoSchedule", text)
	}
	s.Tolerations = append(s.Tolerations, toleration)
	return nil
}

// resources are those of a container that stands for some number of sandboxes or services.
func (s *Settings) resources(count int) core.ResourceRequirements {
	n := int64(count)
	limits := core.ResourceList{
		core.ResourceCPU:    *resource.NewMilliQuantity(n*max(1, int64(s.CPUs*1000)), resource.DecimalSI),
		core.ResourceMemory: *resource.NewQuantity(n*s.Memory, resource.BinarySI),
	}
	if s.Disk > 0 {
		limits[core.ResourceEphemeralStorage] = *resource.NewQuantity(n*s.Disk, resource.BinarySI)
	}
	requests := core.ResourceList{}
	for name, each := range s.Requests {
		request := each.DeepCopy()
		request.Mul(n)
		limit, limited := limits[name]
		if limited && request.Cmp(limit) > 0 {
			request = limit
		}
		requests[name] = request
	}
	return core.ResourceRequirements{Limits: limits, Requests: requests}
}
