package guest

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// The kubelet logs all that a container's first process prints, and clusters ship those logs. The protocol holds the
// repository's files, so it goes over an exec session, which is not logged. The relay hands the session's streams to the guest.

// relayTime is how long each waits for the other. It ends a pod whose executor died before it could connect.
const relayTime = time.Minute

// relayUser is one that commands cannot kill.
const relayUser = 65532

var relayAddress = &net.UnixAddr{Net: "unix", Name: podSocket}

// relay stays until the container ends, since its session would end with it.
func relay() error {
	signal.Notify(make(chan os.Signal, 1)) // commands may run under the same user
	conn, err := net.DialUnix("unix", nil, relayAddress)
	for deadline := time.Now().Add(relayTime); err != nil && time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
		conn, err = net.DialUnix("unix", nil, relayAddress)
	}
	if err != nil {
		return err
	}
	if _, _, err := conn.WriteMsgUnix([]byte{0}, unix.UnixRights(unix.Stdin, unix.Stdout), nil); err != nil {
		return err
	}
	_ = syscall.Setuid(relayUser) // only root can, and thereby loses its capabilities
	if err := errors.Join(os.Stdin.Close(), os.Stdout.Close(), unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)); err != nil {
		return err
	}
	for {
		time.Sleep(time.Hour)
	}
}

// takeStreams makes the relay's standard input and output this process's own.
func takeStreams() error {
	listener, err := net.ListenUnix("unix", relayAddress)
	if err != nil {
		return err
	}
	defer listener.Close()
	_ = listener.SetDeadline(time.Now().Add(relayTime))
	conn, err := listener.AcceptUnix()
	if err != nil {
		return fmt.Errorf("no executor has come: %w", err)
	}
	defer conn.Close()
	const descriptorSize = 4
	control := make([]byte, unix.CmsgSpace(2*descriptorSize))
	_, size, _, _, err := conn.ReadMsgUnix(make([]byte, 1), control)
	if err != nil {
		return err
	}
	messages, err := unix.ParseSocketControlMessage(control[:size])
	if err != nil || len(messages) != 1 {
		return errors.New("the relay sent no streams")
	}
	streams, err := unix.ParseUnixRights(&messages[0])
	for number, stream := range streams {
		err = errors.Join(err, unix.Dup3(stream, number, 0), unix.Close(stream))
	}
	return err
}
