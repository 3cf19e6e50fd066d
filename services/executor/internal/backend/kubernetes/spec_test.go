package kubernetes

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

func TestAPodKeepsToTheBaselineAndHoldsNoSecret(t *testing.T) {
	service := &pb.Service{Name: "db", Image: "postgres", Env: map[string]string{"PASSWORD": "a$$b"}, Command: []string{"$(HOME)"}}
	environment := &pb.Environment{Image: "python", Env: map[string]string{"OWN": "value"}, Services: []*pb.Service{service}}
	settings := Settings{GuestImage: "greenlight:1", Canary: "192.0.2.1:9434"}
	pod := settings.podFor(sandbox.Spec{Run: "abc", Environment: environment}, time.Now()).Spec

	require.False(t, *pod.AutomountServiceAccountToken || pod.HostNetwork || pod.HostPID || pod.HostIPC)
	for _, volume := range pod.Volumes {
		require.NotNil(t, volume.EmptyDir)
	}
	require.Equal(t, []string{"greenlight-guest", "install", settings.Canary}, pod.InitContainers[0].Command, "before any other container")
	baseline := []core.Capability{
		"AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE", "SETFCAP", "SETGID", "SETPCAP",
		"SETUID", "SYS_CHROOT",
	}
	started := core.Container(containerFor(service, "service").EphemeralContainerCommon)
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers, []core.Container{started}) {
		require.False(t, *container.SecurityContext.AllowPrivilegeEscalation)
		require.Subset(t, baseline, container.SecurityContext.Capabilities.Add)
		for _, mount := range container.VolumeMounts {
			require.Equal(t, mount.Name == "programs" && container.Name != installContainer, mount.ReadOnly, "only the installer writes the guest")
		}
	}
	require.Empty(t, pod.Containers[0].Env, "variables go over the session")
	require.Equal(t, []string{"$$(HOME)", "a$$$$b"}, []string{started.Args[0], started.Env[0].Value})
}

func TestAPodGoesWhereTheOperatorSays(t *testing.T) {
	settings := Settings{
		RuntimeClass: "gvisor", NodeSelector: map[string]string{"pool": "sandboxes"}, PullSecrets: []string{"registry"},
		CPUs: 1.5, Memory: 256 << 20,
	}
	require.NoError(t, settings.AddToleration("pool=sandboxes:NoSchedule"))
	require.NoError(t, settings.AddToleration("spot"))
	require.NoError(t, settings.AddRequest("cpu=250m"))
	require.NoError(t, settings.AddRequest("memory=1Gi"))
	require.Error(t, settings.AddToleration("pool:Never"))
	for _, bad := range []string{"memory=4g", "cpu", "gpu=1", "cpu=-1"} {
		require.Error(t, settings.AddRequest(bad), bad)
	}
	pod := settings.podFor(sandbox.Spec{Run: "not a label"}, time.Now())

	require.NotContains(t, pod.Labels, runLabel)
	require.Equal(t, "gvisor", *pod.Spec.RuntimeClassName)
	require.Equal(t, settings.NodeSelector, pod.Spec.NodeSelector)
	require.Equal(t, []core.LocalObjectReference{{Name: "registry"}}, pod.Spec.ImagePullSecrets)
	require.Equal(t, []core.Toleration{
		{Key: "pool", Operator: "Equal", Value: "sandboxes", Effect: "NoSchedule"}, {Key: "spot", Operator: "Exists"},
	}, pod.Spec.Tolerations)
	amounts := func(of core.ResourceList) string { return of.Cpu().String() + " " + of.Memory().String() }
	require.Equal(t, "1500m 256Mi", amounts(pod.Spec.Containers[0].Resources.Limits))
	require.Equal(t, "250m 256Mi", amounts(pod.Spec.Containers[0].Resources.Requests), "no request is above its limit")
	require.Equal(t, "3 512Mi", amounts(settings.keeper(2).Resources.Limits))
}

func TestWhatAPodCannotDoIsRefusedBeforeAnyClusterIsAsked(t *testing.T) {
	for advice, environment := range map[string]*pb.Environment{
		"give its name with --image": {Dockerfile: "Dockerfile"},
		"my_db needs a name":         {Image: "python", Services: []*pb.Service{{Name: "my_db"}}},
	} {
		_, err := new(Cluster).Open(t.Context(), sandbox.Spec{Environment: environment})
		require.ErrorAs(t, err, new(*sandbox.UnusableError))
		require.ErrorContains(t, err, advice)
	}
}

func TestAnImageIsPinnedByANameOnlyIfThatPullsIt(t *testing.T) {
	for id, reference := range map[string]string{
		"registry.example.com/python@sha256:ab":                   "registry.example.com/python@sha256:ab",
		"docker-pullable://registry.example.com/python@sha256:ab": "registry.example.com/python@sha256:ab",
		"import-2026-01-01@sha256:ab":                             "",
		"sha256:ab":                                               "",
	} {
		digest := digestOf(core.ContainerStatus{ImageID: id}, "registry.example.com/python:3")
		require.Equal(t, []string{"sha256:ab", reference}, []string{digest.GetId(), digest.GetReference()}, id)
	}
}
