// Package deploy holds the manifests to the Kubernetes types, and to what the docs say of them.
package deploy

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	apps "k8s.io/api/apps/v1"
	autoscaling "k8s.io/api/autoscaling/v2"
	core "k8s.io/api/core/v1"
	networking "k8s.io/api/networking/v1"
	policy "k8s.io/api/policy/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// scaledObject has those fields of KEDA's that the overlay may use.
type scaledObject struct {
	meta.TypeMeta `json:",inline"`
	Metadata      meta.ObjectMeta `json:"metadata"`
	Spec          struct {
		Target struct {
			Name string `json:"name"`
		} `json:"scaleTargetRef"`
		Least    int `json:"minReplicaCount"`
		Most     int `json:"maxReplicaCount"`
		Advanced struct {
			HPA struct {
				Behavior autoscaling.HorizontalPodAutoscalerBehavior `json:"behavior"`
			} `json:"horizontalPodAutoscalerConfig"`
		} `json:"advanced"`
		Triggers []struct {
			Type       string            `json:"type"`
			MetricType string            `json:"metricType"`
			Metadata   map[string]string `json:"metadata"`
		} `json:"triggers"`
	} `json:"spec"`
}

// render gives each object by its kind and name, less a generated suffix. An unknown kind or field fails.
func render(t *testing.T, dir string) map[string]any {
	resources, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), dir)
	require.NoError(t, err)
	objects := map[string]any{}
	for _, resource := range resources.Resources() {
		object := map[string]any{
			"v1 Namespace": new(core.Namespace), "v1 ConfigMap": new(core.ConfigMap), "v1 Service": new(core.Service),
			"apps/v1 Deployment":                 new(apps.Deployment),
			"apps/v1 StatefulSet":                new(apps.StatefulSet),
			"policy/v1 PodDisruptionBudget":      new(policy.PodDisruptionBudget),
			"networking.k8s.io/v1 NetworkPolicy": new(networking.NetworkPolicy), "keda.sh/v1alpha1 ScaledObject": new(scaledObject),
		}[resource.GetApiVersion()+" "+resource.GetKind()]
		require.NotNil(t, object, resource.GetKind())
		data, err := resource.MarshalJSON()
		strict, also := kjson.UnmarshalStrict(data, object)
		require.NoError(t, errors.Join(append(strict, err, also)...), resource.GetName())
		require.True(t, resource.GetKind() == "Namespace" || resource.GetNamespace() == "greenlight", resource.GetName())
		name, _, _ := strings.Cut(resource.GetName(), "-")
		objects[resource.GetKind()+" "+name] = object
	}
	return objects
}

func TestEveryOverlayRendersAndKeepsTheRules(t *testing.T) {
	overlays, _ := filepath.Glob("../../deploy/k8s/overlays/*")
	require.NotEmpty(t, overlays)
	for _, dir := range append(overlays, "../../deploy/k8s/base") {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			objects := render(t, dir)
			settings, nats := objects["ConfigMap settings"].(*core.ConfigMap), objects["StatefulSet nats"].(*apps.StatefulSet)
			require.Contains(t, objects["ConfigMap nats"].(*core.ConfigMap).Data["nats.conf"], "sync_interval: always")
			require.Equal(t, fmt.Sprint(*nats.Spec.Replicas), settings.Data["GREENLIGHT_NATS_REPLICAS"])
			checkPod(t, nats.Spec.Template.Spec)
			for name, secret := range map[string]string{"gateway": "gateway", "planner": "model", "executor": "model", "verifier": "model"} {
				pod := objects["Deployment "+name].(*apps.Deployment).Spec.Template.Spec
				checkPod(t, pod)
				require.Contains(t, objects, "PodDisruptionBudget "+name)
				require.Equal(t, settings.Name, pod.Containers[0].EnvFrom[0].ConfigMapRef.Name, "a change of settings rolls it")
				require.Equal(t, []string{"nats/" + name, secret}, secrets(pod))
			}
			engine := objects["Deployment executor"].(*apps.Deployment).Spec.Template.Spec.InitContainers[0]
			require.Equal(t, core.ContainerRestartPolicyAlways, *engine.RestartPolicy, "a sidecar, which outlives the executor")
			require.Equal(t, filepath.Base(dir) != "sandboxed", *engine.SecurityContext.Privileged)
			require.Len(t, engine.VolumeMounts, 2, "its socket and its images, and no secret")
			if scaler, scaled := objects["ScaledObject executor"].(*scaledObject); scaled {
				require.Equal(t, settings.Data["GREENLIGHT_SLOTS"], scaler.Spec.Triggers[0].Metadata["targetValue"])
			}
		})
	}
}

func checkPod(t *testing.T, pod core.PodSpec) {
	require.False(t, *pod.AutomountServiceAccountToken)
	require.Len(t, pod.Containers, 1)
	main := pod.Containers[0]
	require.True(t, *main.SecurityContext.RunAsNonRoot)
	require.True(t, *main.SecurityContext.ReadOnlyRootFilesystem)
	require.False(t, *main.SecurityContext.AllowPrivilegeEscalation)
	require.True(t, main.ReadinessProbe != nil && main.LivenessProbe != nil)
	for _, container := range append(pod.InitContainers, main) {
		for _, amounts := range []core.ResourceList{container.Resources.Requests, container.Resources.Limits} {
			require.False(t, amounts.Cpu().IsZero() || amounts.Memory().IsZero(), container.Name)
		}
	}
	for _, volume := range pod.Volumes {
		require.Nil(t, volume.HostPath)
	}
}

func secrets(pod core.PodSpec) (names []string) {
	for _, volume := range pod.Volumes {
		for _, source := range cmp.Or(volume.Projected, new(core.ProjectedVolumeSource)).Sources {
			name := source.Secret.Name
			for _, item := range source.Secret.Items {
				name += "/" + item.Key
			}
			names = append(names, name)
		}
	}
	return names
}
