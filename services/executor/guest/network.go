package guest

import (
	"context"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/yamux"
)

// tunnel passes each connection to the executor, which is the real proxy.
func tunnel(proxy net.Listener, session *yamux.Session) {
	for {
		inside, err := proxy.Accept()
		if err != nil {
			time.Sleep(100 * time.Millisecond) // out of descriptors, for now
			continue
		}
		go func() {
			defer inside.Close()
			outside, err := session.Open()
			if err != nil {
				return
			}
			go func() {
				_, _ = io.Copy(outside, inside)
				_ = outside.Close()
			}()
			_, _ = io.Copy(inside, outside)
		}()
	}
}

// dial connects to an address, and hangs up.
func dial(address string, timeout time.Duration) error {
	dialer := net.Dialer{Timeout: timeout}
	conn, err := dialer.DialContext(context.Background(), "tcp", address)
	if err != nil {
		return err
	}
	_ = conn.Close() // it was reached all the same
	return nil
}

// listeningPorts reads the kernel's tables of sockets, whose rows begin "NUMBER: ADDRESS:PORT PEER STATE", in hexadecimal.
func listeningPorts() (ports []uint32) {
	const listening = "0A"
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		rows, _ := os.ReadFile(table)
		for row := range strings.Lines(string(rows)) {
			fields := strings.Fields(row)
			if len(fields) < 4 || fields[3] != listening {
				continue
			}
			_, digits, _ := strings.Cut(fields[1], ":")
			port, err := strconv.ParseUint(digits, 16, 16)
			if err == nil {
				ports = append(ports, uint32(port))
			}
		}
	}
	return ports
}
