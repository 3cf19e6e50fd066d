// Package deploy holds the manifests to the Kubernetes types, and to what the docs say of them.
package deploy

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	apps "k8s.io/api/apps/v1"
	autoscaling "k8s.io/api/autoscaling/v2"
	core "k8s.io/api/core/v1"
	networking "k8s.io/api/networking/v1"
	policy "k8s.io/api/policy/v1"
	rbac "k8s.io/api/rbac/v1"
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
		MinReplicas int `json:"minReplicaCount"`
		MaxReplicas int `json:"maxReplicaCount"`
		Advanced    struct {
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

// newObject gives nil for a kind that the manifests should not have.
func newObject(apiVersion, kind string) any {
	kinds := map[string]any{
		"v1 Namespace":                             new(core.Namespace),
		"v1 ConfigMap":                             new(core.ConfigMap),
		"v1 Service":                               new(core.Service),
		"v1 ServiceAccount":                        new(core.ServiceAccount),
		"rbac.authorization.k8s.io/v1 Role":        new(rbac.Role),
		"rbac.authorization.k8s.io/v1 RoleBinding": new(rbac.RoleBinding),
		"apps/v1 Deployment":                       new(apps.Deployment),
		"apps/v1 StatefulSet":                      new(apps.StatefulSet),
		"policy/v1 PodDisruptionBudget":            new(policy.PodDisruptionBudget),
		"networking.k8s.io/v1 NetworkPolicy":       new(networking.NetworkPolicy),
		"keda.sh/v1alpha1 ScaledObject":            new(scaledObject),
	}
	return kinds[apiVersion+" "+kind]
}

// render gives each object by its kind and name, less a generated suffix. An unknown kind or field fails.
func render(t *testing.T, dir string) map[string]any {
	resources, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), dir)
	require.NoError(t, err)
	objects := map[string]any{}
	for _, resource := range resources.Resources() {
		object := newObject(resource.GetApiVersion(), resource.GetKind())
		require.NotNil(t, object, resource.GetKind())
		data, err := resource.MarshalJSON()
		require.NoError(t, err)
		badFields, err := kjson.UnmarshalStrict(data, object)
		require.NoError(t, err, resource.GetName())
		require.Empty(t, badFields, resource.GetName())
		name, _, _ := strings.Cut(resource.GetName(), "-")
		switch {
		case resource.GetKind() == "Namespace":
			name = resource.GetName()
		case resource.GetNamespace() == "greenlight-sandboxes":
			name = "sandboxes/" + name
		default:
			require.Equal(t, "greenlight", resource.GetNamespace(), resource.GetName())
		}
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
			settings := objects["ConfigMap settings"].(*core.ConfigMap)
			nats := objects["StatefulSet nats"].(*apps.StatefulSet)
			require.Contains(t, objects["ConfigMap nats"].(*core.ConfigMap).Data["nats.conf"], "sync_interval: always")
			require.Equal(t, fmt.Sprint(*nats.Spec.Replicas), settings.Data["GREENLIGHT_NATS_REPLICAS"])
			checkPod(t, nats.Spec.Template.Spec)
			require.False(t, *nats.Spec.Template.Spec.AutomountServiceAccountToken)
			inPods := settings.Data["GREENLIGHT_SANDBOX"] == "kubernetes"
			for name, secret := range map[string]string{"gateway": "gateway", "planner": "model", "executor": "model", "verifier": "model"} {
				pod := objects["Deployment "+name].(*apps.Deployment).Spec.Template.Spec
				checkPod(t, pod)
				require.Equal(t, inPods && name == "executor", *pod.AutomountServiceAccountToken)
				require.Contains(t, objects, "PodDisruptionBudget "+name)
				require.Equal(t, settings.Name, pod.Containers[0].EnvFrom[0].ConfigMapRef.Name, "a change of settings rolls it")
				require.Equal(t, []string{"nats/" + name, secret}, secrets(pod))
			}
			if inPods {
				return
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

func TestPodsNeedNoPrivilegeAndGoWithAnyImageAndOverlay(t *testing.T) {
	for _, parts := range []string{
		"resources: [%[1]s/overlays/pods]",
		"resources: [%[1]s/overlays/small]\ncomponents: [%[1]s/components/pods]",
		"resources: [%[1]s/overlays/keda]\ncomponents: [%[1]s/components/pods]",
	} {
		dir, err := filepath.EvalSymlinks(t.TempDir())
		require.NoError(t, err)
		manifests, err := filepath.Abs("../../deploy/k8s")
		require.NoError(t, err)
		relative, err := filepath.Rel(dir, manifests)
		require.NoError(t, err)
		own := fmt.Sprintf(parts, relative) + "\nimages: [{name: greenlight, newName: registry.example.com/greenlight, newTag: '1'}]\n"
		require.NoError(t, os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte(own), 0o600))
		objects := render(t, dir)

		const enforce = "pod-security.kubernetes.io/enforce"
		require.Equal(t, "restricted", objects["Namespace greenlight"].(*core.Namespace).Labels[enforce])
		require.Equal(t, "baseline", objects["Namespace greenlight-sandboxes"].(*core.Namespace).Labels[enforce])
		executor := objects["Deployment executor"].(*apps.Deployment).Spec.Template
		require.Empty(t, executor.Spec.InitContainers)
		require.Equal(t, "registry.example.com/greenlight:1", executor.Annotations["greenlight.guest-image"])
		require.NotContains(t, objects, "Role executor")
		for _, rule := range objects["Role sandboxes/executor"].(*rbac.Role).Rules {
			require.Subset(t, []string{"pods", "pods/exec", "pods/ephemeralcontainers"}, rule.Resources)
		}
		closed := networking.NetworkPolicySpec{PolicyTypes: []networking.PolicyType{"Ingress", "Egress"}}
		require.Equal(t, closed, objects["NetworkPolicy sandboxes/closed"].(*networking.NetworkPolicy).Spec)
	}
}

func checkPod(t *testing.T, pod core.PodSpec) {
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
