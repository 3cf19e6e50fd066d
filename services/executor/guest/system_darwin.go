package guest

import "syscall"

// On macOS the guest serves the local back end alone, and knows a command's processes by their group.

func mainInPod([]string) error { return errUsage }

func guard() error { return nil }

func raiseOOMScore(int) {}

func memoryKills() string { return "" }

func killSince(pid int) { _ = syscall.Kill(-pid, syscall.SIGKILL) }

func killDescendants(groups []int) {
	for _, group := range groups {
		killSince(group)
	}
}

func watchOpens(string, []string) (finish func() map[string]bool) {
	return func() map[string]bool { return nil }
}
