package look

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
)

// startBrowser reports whether it has started one. A link that goes to a pipe is for whoever reads that, unless BROWSER is set.
func startBrowser(ctx context.Context, link string, inTerminal bool) bool {
	program := os.Getenv("BROWSER")
	if inTerminal {
		program = cmp.Or(program, desktopOpener())
	}
	// The link is a server's word, and a desktop would open a file or a program too.
	isWeb := strings.HasPrefix(link, "http://") || strings.HasPrefix(link, "https://")
	if program == "" || !isWeb {
		return false
	}
	browser := exec.CommandContext(context.WithoutCancel(ctx), program, link)
	browser.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // so that Ctrl-C here does not close it
	if browser.Start() != nil {
		return false
	}
	go func() { _ = browser.Wait() }()
	return true
}

// desktopOpener is the program that opens a link on this machine's desktop, if it has one.
func desktopOpener() string {
	switch {
	case runtime.GOOS == "darwin":
		return "open"
	case os.Getenv("DISPLAY") != "" || os.Getenv("WAYLAND_DISPLAY") != "":
		return "xdg-open"
	}
	return ""
}
