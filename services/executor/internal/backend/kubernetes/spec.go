package kubernetes

import (
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"time"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/services/executor/guest"
	"github.com/greenlight/greenlight/services/executor/internal/backend"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

const (
	managedLabel    = "app.kubernetes.io/managed-by"
	managedSelector = managedLabel + "=greenlight"
	runLabel        = "greenlight.run"
	// wantedAnnotation is when an executor last said that it waits for the pod to start.
	wantedAnnotation = "greenlight.wanted"
)

// A pod's containers.
const (
	installContainer = "install"
	sandboxContainer = "sandbox"
	// keeperContainer is a sidecar. Services run in its process namespace, and within what its limits add to the pod's.
	keeperContainer = "services"
)

// lifetime ends a pod if all else fails. A job that lasts longer gets a new one.
const lifetime = 24 * time.Hour

// setupCapabilities adds SETPCAP, which lets the guest give them all up.
func setupCapabilities() []core.Capability {
	var capabilities []core.Capability
	for _, name := range backend.SetupCapabilities {
		capabilities = append(capabilities, core.Capability(name))
	}
	return append(capabilities, "SETPCAP")
}

// podFor describes the pod of a sandbox. Whether it is for setup is settled later, when its image's digest is known.
func (s *Settings) podFor(spec sandbox.Spec, now time.Time) *core.Pod {
	pod := &core.Pod{
		ObjectMeta: meta.ObjectMeta{
			Name:        "sandbox-" + strings.ToLower(rand.Text()[:12]),
			Labels:      map[string]string{managedLabel: "greenlight"},
			Annotations: map[string]string{wantedAnnotation: now.UTC().Format(time.RFC3339)},
		},
		Spec: core.PodSpec{
			RestartPolicy:                 core.RestartPolicyNever,
			ActiveDeadlineSeconds:         new(int64(lifetime.Seconds())),
			TerminationGracePeriodSeconds: new(int64(1)),
			AutomountServiceAccountToken:  new(false),
			EnableServiceLinks:            new(false),
			NodeSelector:                  s.NodeSelector,
			Tolerations:                   s.Tolerations,
			Hostname:                      "sandbox",
			// The guest is the name server, and has no capability for port 53.
			DNSPolicy: core.DNSNone,
			DNSConfig: &core.PodDNSConfig{Nameservers: []string{"127.0.0.1"}},
			SecurityContext: &core.PodSecurityContext{
				SeccompProfile: &core.SeccompProfile{Type: core.SeccompProfileTypeRuntimeDefault},
				Sysctls:        []core.Sysctl{{Name: "net.ipv4.ip_unprivileged_port_start", Value: "0"}},
			},
			InitContainers: []core.Container{s.installer()},
			Containers:     []core.Container{s.sandbox(spec.Environment.GetImage())},
		},
	}
	if len(validation.IsValidLabelValue(spec.Run)) == 0 {
		pod.Labels[runLabel] = spec.Run
	}
	for _, name := range []string{"home", "programs", "workspace"} {
		empty := core.VolumeSource{EmptyDir: new(core.EmptyDirVolumeSource)}
		pod.Spec.Volumes = append(pod.Spec.Volumes, core.Volume{Name: name, VolumeSource: empty})
	}
	if s.RuntimeClass != "" {
		pod.Spec.RuntimeClassName = &s.RuntimeClass
	}
	for _, name := range s.PullSecrets {
		pod.Spec.ImagePullSecrets = append(pod.Spec.ImagePullSecrets, core.LocalObjectReference{Name: name})
	}
	if names := backend.ServiceNames(spec.Environment); len(names) > 0 {
		pod.Spec.HostAliases = []core.HostAlias{{IP: "127.0.0.1", Hostnames: names}}
		pod.Spec.InitContainers = append(pod.Spec.InitContainers, s.keeper(len(names)))
	}
	return pod
}

// installer runs only the operator's image, so the canary is tried before any code that a repository chose.
func (s *Settings) installer() core.Container {
	const nobody = 65532
	container := newContainer(installContainer, s.GuestImage, "greenlight-guest", "install")
	if s.Canary != "" {
		container.Command = append(container.Command, s.Canary)
	}
	container.Resources = s.resources(1)
	container.SecurityContext.RunAsUser = new(int64(nobody))
	container.VolumeMounts[0].ReadOnly = false
	return container
}

// sandbox runs as the image's own user.
func (s *Settings) sandbox(image string) core.Container {
	container := newContainer(sandboxContainer, image, guest.PodProgram, "boot")
	container.WorkingDir = "/"
	container.Resources = s.resources(1)
	container.SecurityContext.Capabilities.Add = setupCapabilities()
	container.VolumeMounts = slices.Insert(container.VolumeMounts, 0,
		core.VolumeMount{Name: "home", MountPath: guest.PodHome}, core.VolumeMount{Name: "workspace", MountPath: backend.SpareWorkspace})
	return container
}

func (s *Settings) keeper(services int) core.Container {
	container := newContainer(keeperContainer, s.GuestImage, guest.PodProgram, "keep")
	container.RestartPolicy = new(core.ContainerRestartPolicyAlways)
	container.Resources = s.resources(services)
	container.SecurityContext.RunAsUser = new(int64(0))
	container.SecurityContext.Capabilities.Add = []core.Capability{"KILL"}
	return container
}

func newContainer(name, image string, command ...string) core.Container {
	return core.Container{
		Name: name, Image: image, ImagePullPolicy: core.PullIfNotPresent, Command: command,
		SecurityContext:          confinement(),
		TerminationMessagePolicy: core.TerminationMessageFallbackToLogsOnError,
		VolumeMounts:             []core.VolumeMount{{Name: "programs", MountPath: guest.PodPrograms, ReadOnly: true}},
	}
}

func confinement(capabilities ...core.Capability) *core.SecurityContext {
	return &core.SecurityContext{
		AllowPrivilegeEscalation: new(false),
		Capabilities:             &core.Capabilities{Drop: []core.Capability{"ALL"}, Add: capabilities},
	}
}

// containerFor describes one start of a service. Only an ephemeral container can be added to a running pod, and so begin afresh at once.
func containerFor(service *pb.Service, name string) core.EphemeralContainer {
	container := core.EphemeralContainerCommon{
		Name: name, Image: service.GetImage(), ImagePullPolicy: core.PullIfNotPresent,
		SecurityContext:          confinement(setupCapabilities()...),
		TerminationMessagePolicy: core.TerminationMessageFallbackToLogsOnError,
	}
	for _, word := range service.GetCommand() {
		container.Args = append(container.Args, literal(word))
	}
	for _, variable := range slices.Sorted(maps.Keys(service.GetEnv())) {
		container.Env = append(container.Env, core.EnvVar{Name: variable, Value: literal(service.GetEnv()[variable])})
	}
	return core.EphemeralContainer{EphemeralContainerCommon: container, TargetContainerName: keeperContainer}
}

// literal keeps the kubelet from reading $(NAME) and $$ in a text.
func literal(text string) string { return strings.ReplaceAll(text, "$", "$$") }
