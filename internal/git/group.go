package git

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// killWithHelpers makes a cancel end the programs that git has started, too. One that waits on a silent
// remote would stay for ever. With a terminal they are left in its process group, as ssh may need to ask for a passphrase.
func killWithHelpers(command *exec.Cmd) {
	if hasTerminal() {
		return
	}
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
}

// StallLimit is the environment in which git's helper for HTTP gives up on a transfer that stands still, even if it outlives git.
func StallLimit(limit time.Duration) []string {
	seconds := int(math.Ceil(limit.Seconds()))
	return []string{"GIT_HTTP_LOW_SPEED_LIMIT=1", fmt.Sprint("GIT_HTTP_LOW_SPEED_TIME=", seconds)}
}

var hasTerminal = sync.OnceValue(func() bool {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	_ = terminal.Close()
	return true
})
