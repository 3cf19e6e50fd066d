package ui

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// A Keyboard gives the keys that are typed while a status line is live. The terminal would echo
// them into that line, so it is told not to, and whoever takes the keys draws them. Ctrl-C and Ctrl-Z work as ever.
//
// It never waits, so it leaves no read behind that could take a key from a later question.
type Keyboard struct {
	// original is how the terminal was set. It is nil while that still holds.
	original *unix.Termios
}

// OwnsKeyboard reports whether a person has started this very process at a terminal, and waits for it.
// What is typed at a script, or at a job in the background, is meant for something else.
func OwnsKeyboard() bool {
	fd := int(os.Stdin.Fd())
	group, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP)
	if err != nil {
		return term.IsTerminal(fd) // it is not the controlling terminal, so no shell shares it
	}
	return group == os.Getpid() // a shell makes each command the leader of a group; a script does not
}

// Read gives what has been typed since the last call. It drops what was typed before it took the terminal over.
func (k *Keyboard) Read() []byte {
	fd := int(os.Stdin.Fd())
	if !inForeground(fd) {
		return nil
	}
	k.takeOver(fd)
	var keys []byte
	buffer := make([]byte, 4096)
	for isReadable(fd, 0) {
		n, _ := unix.Read(fd, buffer)
		if n <= 0 {
			break
		}
		keys = append(keys, buffer[:n]...)
	}
	return keys
}

// takeOver looks each time, as a shell sets the terminal back when it suspends this process.
func (k *Keyboard) takeOver(fd int) {
	settings, err := unix.IoctlGetTermios(fd, getTermios)
	if err != nil || settings.Lflag&(unix.ICANON|unix.ECHO) == 0 {
		return
	}
	if k.original == nil {
		k.original = new(*settings)
	}
	settings.Lflag &^= unix.ICANON | unix.ECHO
	settings.Cc[unix.VMIN], settings.Cc[unix.VTIME] = 1, 0
	_ = unix.IoctlSetTermios(fd, setTermios, settings) // without it, keys come as whole lines
	discardInput(fd)
}

// Release sets the terminal back. The next Read takes it over again.
func (k *Keyboard) Release() {
	fd := int(os.Stdin.Fd())
	if k.original != nil && inForeground(fd) {
		_ = unix.IoctlSetTermios(fd, setTermios, k.original) // it fails only once the terminal has gone
	}
	k.original = nil
}

// inForeground reports whether this process can use the terminal. One that a shell runs in the background would be stopped for it.
func inForeground(fd int) bool {
	group, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP)
	if err != nil {
		return errors.Is(err, unix.ENOTTY) // it is not the controlling terminal, so has no job control
	}
	return group == unix.Getpgrp()
}

// isReadable waits up to so many milliseconds for input, or for its end.
func isReadable(fd, millis int) bool {
	ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, millis)
	return ready > 0
}
