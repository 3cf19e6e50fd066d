package kubernetes

import (
	"fmt"
	"slices"
	"strings"

	"github.com/distribution/reference"
	core "k8s.io/api/core/v1"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// statusOf is empty for a container of which nothing is known.
func statusOf(pod *core.Pod, container string) core.ContainerStatus {
	all := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses, pod.Status.EphemeralContainerStatuses)
	for _, status := range all {
		if status.Name == container {
			return status
		}
	}
	return core.ContainerStatus{}
}

func conditionOf(pod *core.Pod, kind core.PodConditionType) core.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return core.PodCondition{}
}

// clusterSays gives the cluster's own words, if it has evicted, rejected or deleted a pod.
func clusterSays(pod *core.Pod) string {
	disruption := conditionOf(pod, core.DisruptionTarget)
	switch {
	case pod.Status.Reason != "":
		return strings.TrimSpace(pod.Status.Reason + ": " + pod.Status.Message)
	case disruption.Status == core.ConditionTrue:
		return strings.TrimSpace(disruption.Reason + ": " + disruption.Message)
	case pod.DeletionTimestamp != nil:
		return "it was deleted"
	}
	return ""
}

func describeExit(exit *core.ContainerStateTerminated) string {
	return strings.TrimSpace(fmt.Sprintf("%s, exit code %d. %.2000s", exit.Reason, exit.ExitCode, exit.Message))
}

// digestOf pins a container's image. The node's name for it counts only if it is of the repository that was asked for.
func digestOf(status core.ContainerStatus, asked string) *pb.ImageDigest {
	id := status.ImageID
	if _, bare, hasScheme := strings.Cut(id, "://"); hasScheme {
		id = bare
	}
	repository, digest, pinned := strings.Cut(id, "@")
	if !pinned {
		return &pb.ImageDigest{Id: id}
	}
	found, foundErr := reference.ParseNormalizedNamed(repository)
	wanted, wantedErr := reference.ParseNormalizedNamed(asked)
	if foundErr != nil || wantedErr != nil || found.Name() != wanted.Name() {
		return &pb.ImageDigest{Id: digest}
	}
	return &pb.ImageDigest{Id: digest, Reference: reference.FamiliarName(found) + "@" + digest}
}
