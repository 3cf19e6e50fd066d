package guest

import (
	"errors"
	"syscall"
	"time"
)

const (
	// canaryPatience is for network plug-ins that give a pod its routes, or apply a policy, only a moment after it has started.
	canaryPatience = 5 * time.Second
	// canaryInterval is the time that each try gets.
	canaryInterval = 200 * time.Millisecond
)

// checkBlocked returns nil once the network has kept a connection from the canary twice in a row, as once could be a busy node's doing.
// A try that never left the pod shows nothing: its network may yet come up, and be open.
func checkBlocked(connect func() error) error {
	deadline := time.Now().Add(canaryPatience)
	tries := time.NewTicker(canaryInterval)
	defer tries.Stop()
	blockedBefore := false
	for {
		err := connect()
		unsent := errors.Is(err, syscall.ENETUNREACH) || errors.Is(err, syscall.EADDRNOTAVAIL)
		blocked := err != nil && !unsent
		late := time.Now().After(deadline)
		switch {
		case blocked && blockedBefore:
			return nil
		case late && unsent:
			return errors.New(NoNetwork)
		case late && !blocked:
			return errors.New(OpenNetwork)
		}
		blockedBefore = blocked
		<-tries.C
	}
}
