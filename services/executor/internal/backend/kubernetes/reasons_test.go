package kubernetes

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

func podWith(t *testing.T, status string) *core.Pod {
	var fields map[string]any
	require.NoError(t, yaml.Unmarshal([]byte("{"+status+"}"), &fields))
	pod := new(core.Pod)
	require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &pod.Status))
	return pod
}

// outcome names what an error does to a job.
func outcome(t *testing.T, err error) string {
	unusable, isUnusable := errors.AsType[*sandbox.UnusableError](err)
	switch {
	case err == nil:
		return "none"
	case isUnusable && unusable.Transient:
		return "park"
	case isUnusable && unusable.BackendFault:
		return "stop"
	case isUnusable:
		return "bad setup"
	case queue.Stopped(t.Context(), err) != nil:
		return "stop"
	case errors.Is(err, sandbox.ErrDisk):
		return "disk"
	case errors.Is(err, sandbox.ErrMemory):
		return "memory"
	}
	return "retry"
}

func TestAPodThatDoesNotStartGivesTheClustersReason(t *testing.T) {
	own := func(state string) string {
		return "containerStatuses: [{name: sandbox, imageID: x, state: {" + state + "}}]"
	}
	install := func(state string) string { return "initContainerStatuses: [{name: install, state: {" + state + "}}]" }
	for _, c := range []struct {
		status, outcome, says string
		kind                  obstacleKind
	}{
		{own("running: {}"), "none", "", final},
		{"phase: Pending", "park", "kubectl events", starting},
		{`conditions: [{type: PodScheduled, status: "False", message: Insufficient cpu}]`, "park", "Insufficient cpu", notScheduled},
		{own("waiting: {reason: ErrImagePull, message: python not found}"), "bad setup", "python not found", final},
		{own("waiting: {reason: ImagePullBackOff, message: i/o timeout}"), "bad setup", "i/o timeout", containerFailed},
		{own("terminated: {reason: StartError, exitCode: 128, message: no such user}"), "bad setup", "no such user", final},
		{install("waiting: {reason: ErrImagePull, message: unauthorized}"), "stop", "--pod-guest-image", final},
		{install("terminated: {exitCode: 1, message: the pod can reach the executor}"), "stop", "--pod-open-network", final},
		{install("terminated: {exitCode: 1, message: the pod has no route to the executor}"), "park", "cannot be tested", final},
		{install("terminated: {exitCode: 128, message: not in PATH}"), "stop", "not in PATH", final},
		{"phase: Failed, reason: OutOfcpu, message: Node was full", "park", "Node was full", final},
		{"phase: Failed, reason: SysctlForbidden, message: not allowlisted", "retry", "not allowlisted", final},
	} {
		found := new(Settings).obstacleOf(podWith(t, c.status))
		require.Equal(t, c.outcome, outcome(t, found.err), c.status)
		require.Equal(t, c.kind, found.kind, c.status)
		if c.says != "" {
			require.ErrorContains(t, found.err, c.says)
		}
	}
}

func TestAPodThatEndsGivesTheClustersReason(t *testing.T) {
	exit := func(reason string) string {
		return "containerStatuses: [{name: sandbox, state: {terminated: {exitCode: 137, reason: " + reason + "}}}]"
	}
	for _, c := range []struct{ status, outcome, says string }{
		{"phase: Running", "none", ""},
		{"phase: Running, " + exit("Error"), "none", ""},
		{"phase: Failed, " + exit("Error"), "retry", "exit code 137"},
		{"phase: Running, " + exit("OOMKilled"), "memory", "of 1MiB"},
		{"reason: Evicted, message: Pod ephemeral local storage usage exceeds the total limit", "disk", "--disk"},
		{"reason: Evicted, message: The node was low on ephemeral-storage", "retry", "The node was low"},
		{`conditions: [{type: DisruptionTarget, status: "True", reason: PreemptionByScheduler}]`, "retry", "PreemptionByScheduler"},
	} {
		err := (&Settings{Memory: 1 << 20}).ending(podWith(t, c.status))
		require.Equal(t, c.outcome, outcome(t, err), c.status)
		if c.says != "" {
			require.ErrorContains(t, err, c.says)
		}
	}
}

func TestOnlyARefusalThatCanPassIsWaitedOut(t *testing.T) {
	for text, want := range map[string]string{
		"exceeded quota: pods, requested: pods=1":       "park",
		"error looking up service account a/default":    "park",
		"failed quota: all: must specify limits.cpu":    "stop",
		`violates PodSecurity "restricted:latest"`:      "stop",
		`pod rejected: RuntimeClass "gvisor" not found`: "stop",
	} {
		found := obstacleOfRequest(apierrors.NewForbidden(core.Resource("pods"), "sandbox", errors.New(text)))
		require.Equal(t, want, outcome(t, found.err), text)
		require.ErrorContains(t, found.err, text)
	}
	require.Equal(t, "park", outcome(t, obstacleOfRequest(errors.New("connection refused")).err))
}

func TestASweepSparesThePodsThatAnExecutorWants(t *testing.T) {
	now := time.Now()
	is := func(phase core.PodPhase, silence time.Duration) bool {
		wanted := map[string]string{wantedAnnotation: now.Add(-silence).Format(time.RFC3339)}
		return abandoned(&core.Pod{ObjectMeta: meta.ObjectMeta{Annotations: wanted}, Status: core.PodStatus{Phase: phase}}, now)
	}
	require.True(t, is(core.PodSucceeded, 0) && is(core.PodFailed, 0) && is(core.PodPending, time.Hour))
	require.False(t, is(core.PodPending, 2*wantedInterval) || is(core.PodRunning, time.Hour))
}
