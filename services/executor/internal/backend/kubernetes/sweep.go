package kubernetes

import (
	"context"
	"errors"
	"time"

	core "k8s.io/api/core/v1"
)

// abandonedAfter is how long a pod may wait to start with no word from its executor.
const abandonedAfter = 4 * wantedInterval

// Sweep removes the pods that have ended, which a running one does when its executor has gone, and those that
// nobody waits for any more. It also removes the layers that no run needs.
func (c *Cluster) Sweep(ctx context.Context) error {
	failure := c.Layers.sweep(ctx)
	if err := c.connect(ctx); err != nil {
		return err
	}
	var found core.PodList
	err := c.pods("GET").Param("labelSelector", managedSelector).Param("fieldSelector", "status.phase!=Running").
		Timeout(requestTime).Do(ctx).Into(&found)
	for _, left := range found.Items {
		if abandoned(&left, time.Now()) {
			failure = errors.Join(failure, c.delete(ctx, left.Name))
		}
	}
	return errors.Join(failure, err)
}

// abandoned reports whether a pod that is not running is of no use to anyone.
func abandoned(pod *core.Pod, now time.Time) bool {
	if pod.DeletionTimestamp != nil {
		return false
	}
	if pod.Status.Phase == core.PodSucceeded || pod.Status.Phase == core.PodFailed {
		return true
	}
	wanted, err := time.Parse(time.RFC3339, pod.Annotations[wantedAnnotation])
	return err == nil && pod.Status.Phase == core.PodPending && now.Sub(wanted) > abandonedAfter
}
