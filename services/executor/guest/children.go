package guest

import (
	"os"
	"os/signal"
	"sync"
	"syscall"
)

// children starts processes and reaps them all, orphans included. Nothing else
// in the guest may wait for a process, or the two would take each other's.
type children struct {
	mu      sync.Mutex
	waiting map[int]chan syscall.WaitStatus
	// groups are the process groups of commands that left something running.
	groups []int
}

func adoptChildren() *children {
	c := &children{waiting: map[int]chan syscall.WaitStatus{}}
	exited := make(chan os.Signal, 1)
	signal.Notify(exited, syscall.SIGCHLD)
	go func() {
		for range exited {
			c.reap()
		}
	}()
	return c
}

func (c *children) start(argv []string, attributes *syscall.ProcAttr) (int, <-chan syscall.WaitStatus, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	pid, err := syscall.ForkExec(argv[0], argv, attributes)
	if err != nil {
		return 0, nil, err
	}
	raiseOOMScore(pid)
	c.waiting[pid] = make(chan syscall.WaitStatus, 1)
	return pid, c.waiting[pid], nil
}

func (c *children) reap() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		var status syscall.WaitStatus
		pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if pid <= 0 {
			return
		}
		if ended, awaited := c.waiting[pid]; awaited {
			ended <- status
			delete(c.waiting, pid)
			if syscall.Kill(-pid, 0) == nil {
				c.groups = append(c.groups, pid)
			}
		}
	}
}

// killAll matters on the local back end. A container's processes end with its first one.
func (c *children) killAll() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for pid := range c.waiting {
		c.groups = append(c.groups, pid)
	}
	killDescendants(c.groups)
}
