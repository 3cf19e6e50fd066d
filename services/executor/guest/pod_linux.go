package guest

import (
	"os"
	"os/signal"
	"syscall"
	"time"
)

// mainInPod runs one of the commands that a pod has:
//
//	install [CANARY]  the init container: copies the guest, and fails if it can connect to an address
//	boot              the sandbox's first process: waits for its streams, and goes on to serve
//	relay             gives those to it, from an exec session
//	keep              the first process of the container in which services have their processes
//	clear             kills those
func mainInPod(args []string) error {
	if len(args) == 0 {
		return errUsage
	}
	switch args[0] {
	case "install":
		return install(args[1:])
	case "boot":
		return boot()
	case "relay":
		return relay()
	case "keep":
		return keep()
	case "clear":
		return clearServices()
	}
	return errUsage
}

func install(canaries []string) error {
	program, err := os.ReadFile("/proc/self/exe")
	if err != nil {
		return err
	}
	if err := os.WriteFile(PodProgram, program, 0o755); err != nil {
		return err
	}
	for _, canary := range canaries {
		if err := checkBlocked(func() error { return dial(canary, canaryInterval) }); err != nil {
			return err
		}
	}
	return nil
}

// keep reaps the orphans of services, until the kubelet ends it.
func keep() error {
	if os.Getpid() != 1 {
		return errUsage
	}
	adoptChildren()
	ended := make(chan os.Signal, 1)
	signal.Notify(ended, syscall.SIGTERM)
	<-ended
	return nil
}

// clearServices kills every process but the keeper, and returns when they are dead.
func clearServices() error {
	first, _ := os.ReadFile("/proc/1/cmdline")
	if string(first) != PodProgram+"\x00keep\x00" { // anywhere else, this would be a disaster
		return errUsage
	}
	for {
		_ = syscall.Kill(-1, syscall.SIGKILL)
		if !othersLive() {
			return nil
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func othersLive() bool {
	for pid, p := range processes() {
		if pid != 1 && pid != os.Getpid() && !p.zombie {
			return true
		}
	}
	return false
}
