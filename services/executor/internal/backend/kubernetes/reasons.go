package kubernetes

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/docker/go-units"
	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/services/executor/guest"
	"github.com/greenlight/greenlight/services/executor/internal/backend"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

// An obstacleKind tells obstacles apart, as the words for one vary while it lasts.
type obstacleKind int

const (
	// final is not waited out.
	final obstacleKind = iota
	notAdmitted
	containerFailed
	notScheduled
	starting
)

// startPatience is for a large image.
const startPatience = 15 * time.Minute

// patience is how long each kind of obstacle is waited out before its error counts.
var patience = map[obstacleKind]time.Duration{
	notAdmitted:     15 * time.Second, // for a pod that is just ending. After it the job is parked, and holds no slot
	containerFailed: 25 * time.Second, // covers the kubelet's second try
	notScheduled:    5 * time.Minute,  // lets an autoscaler add a node
	starting:        startPatience,
}

// An obstacle keeps a pod or a container from starting. The zero value is none.
type obstacle struct {
	err  error
	kind obstacleKind
}

// transient makes an error for which a job is parked, and tried again.
func transient(format string, args ...any) error {
	return &sandbox.UnusableError{Transient: true, Reason: fmt.Sprintf(format, args...)}
}

// obstacleOfRequest reads the API server's failure to take a pod or a container.
func obstacleOfRequest(err error) obstacle {
	says := func(text string) bool { return strings.Contains(err.Error(), text) }
	switch {
	case apierrors.IsForbidden(err) && (says("exceeded quota") || says("status unknown for quota")), apierrors.IsConflict(err):
		return obstacle{transient("the cluster has no room for the sandbox: %v", err), notAdmitted}
	case apierrors.IsForbidden(err) && says("error looking up service account"): // in a namespace that is new
		return obstacle{transient("the cluster is not ready for the sandbox: %v", err), notAdmitted}
	case apierrors.IsInvalid(err) && (says(".image:") || says(".env[") || says("hostAliases")):
		return obstacle{err: sandbox.Unusable("the cluster cannot take the run's image or services: %v", err)}
	case apierrors.IsForbidden(err), apierrors.IsInvalid(err), apierrors.IsBadRequest(err), apierrors.IsNotFound(err):
		// An UnusableError could be laid to the model's change.
		return obstacle{err: queue.Stop(pb.Cause_CAUSE_SETUP, "the cluster refused the sandbox: %v", err)}
	}
	return obstacle{err: transient("the cluster did not take the sandbox: %v", err)}
}

// obstacleOf says why a pod's sandbox does not run yet, unless it does.
func (s *Settings) obstacleOf(pod *core.Pod) obstacle {
	install := statusOf(pod, installContainer).State.Terminated
	switch {
	case install != nil && strings.Contains(install.Message, guest.OpenNetwork):
		return obstacle{err: s.openNetwork()}
	case install != nil && strings.Contains(install.Message, guest.NoNetwork):
		return obstacle{err: transient("a sandbox has no route to --pod-canary %s, so its network policy cannot be tested", s.Canary)}
	case strings.HasPrefix(pod.Status.Reason, "OutOf"): // the kubelet and the scheduler disagree
		return obstacle{err: transient("the node has no room for the sandbox: %s", clusterSays(pod))}
	case clusterSays(pod) != "":
		return obstacle{err: s.ending(pod)}
	case install != nil && install.ExitCode != 0:
		return obstacle{err: sandbox.BackendUnusable("--pod-guest-image %s cannot install the guest: %s", s.GuestImage, describeExit(install))}
	}
	if scheduled := conditionOf(pod, core.PodScheduled); scheduled.Status == core.ConditionFalse {
		return obstacle{transient("the sandbox cannot be scheduled: %s", cmp.Or(scheduled.Message, scheduled.Reason)), notScheduled}
	}
	if found := obstacleOfContainer(statusOf(pod, installContainer)); found.err != nil {
		return obstacle{sandbox.BackendUnusable("--pod-guest-image: %v", found.err), found.kind}
	}
	own := statusOf(pod, sandboxContainer)
	found := obstacleOfContainer(own)
	switch {
	case found.err != nil:
		return found
	case own.State.Terminated != nil:
		return obstacle{err: sandbox.Unusable("the cluster cannot start the image: %s", describeExit(own.State.Terminated))}
	case own.State.Running != nil && own.ImageID != "":
		return obstacle{}
	}
	return s.notStarted("the pod " + pod.Name)
}

func (s *Settings) openNetwork() error {
	return sandbox.BackendUnusable("a sandbox could reach the executor at %s, so no NetworkPolicy is enforced in the namespace %s. "+
		"The operator can use a network plug-in that enforces them, or give sandboxes the network with --pod-open-network",
		s.Canary, s.Namespace)
}

// notStarted is for a wait of which the status says nothing, as for a pull. An executor has no right to read events.
func (s *Settings) notStarted(what string) obstacle {
	return obstacle{transient("%s has not started yet; `kubectl events --namespace %s` says why", what, s.Namespace), starting}
}

// obstacleOfContainer knows the reasons for waiting that are failures.
func obstacleOfContainer(status core.ContainerStatus) obstacle {
	waiting := status.State.Waiting
	if waiting == nil {
		return obstacle{}
	}
	switch waiting.Reason {
	case "ErrImagePull", "ImagePullBackOff", "RegistryUnavailable":
		found := obstacle{sandbox.Unusable("the cluster cannot pull %s: %s", status.Image, waiting.Message), containerFailed}
		hopeless := []string{"not found", "manifest unknown", "denied", "unauthorized", "no match for platform"}
		says := func(text string) bool { return strings.Contains(strings.ToLower(waiting.Message), text) }
		if slices.ContainsFunc(hopeless, says) {
			found.kind = final
		}
		return found
	case "InvalidImageName", "ErrImageNeverPull", "SignatureValidationFailed":
		return obstacle{err: sandbox.Unusable("the cluster cannot pull %s: %s", status.Image, waiting.Message)}
	case "CreateContainerError", "CreateContainerConfigError", "RunContainerError", "ImageInspectError":
		return obstacle{sandbox.Unusable("the cluster cannot start %s: %s", status.Image, waiting.Message), containerFailed}
	}
	return obstacle{}
}

// ending says why a sandbox's pod has ended, or gives nil while that is not known.
func (s *Settings) ending(pod *core.Pod) error {
	said := clusterSays(pod)
	exit := statusOf(pod, sandboxContainer).State.Terminated
	// A node that is short of disk evicts too, in other words.
	overDisk := strings.Contains(said, "ephemeral local storage usage exceeds") ||
		strings.Contains(said, "exceeded its local ephemeral storage")
	switch {
	case overDisk:
		return fmt.Errorf("%w (%s)", backend.OverDisk(s.Disk), said)
	case exit != nil && exit.Reason == "OOMKilled" && pod.Status.Reason == "": // a sweep may have deleted it since
		return fmt.Errorf("%w of %s", sandbox.ErrMemory, units.BytesSize(float64(s.Memory)))
	case said != "":
		return fmt.Errorf("%w: the cluster ended the pod %s: %s", sandbox.ErrBroken, pod.Name, said)
	case exit == nil:
		return nil
	case pod.Status.Phase == core.PodRunning: // the kubelet may yet give a reason of its own
		return nil
	}
	return fmt.Errorf("%w: the pod %s ended: %s", sandbox.ErrBroken, pod.Name, describeExit(exit))
}
