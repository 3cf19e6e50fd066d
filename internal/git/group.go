package git

import (
	"os"
	"os/exec"
	"sync"
	"syscall"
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

var hasTerminal = sync.OnceValue(func() bool {
	terminal, err := os.Open("/dev/tty")
	if err == nil {
		_ = terminal.Close()
	}
	return err == nil
})
