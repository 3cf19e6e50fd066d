package guest

import (
	"context"
	"io"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/yamux"
	"golang.org/x/net/dns/dnsmessage"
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

const (
	// maxLookups is how many names are noted for one command.
	maxLookups = 10
	maxPacket  = 1500
)

// lookups is a container's name server. It knows no name, but notes each, so
// that a program which wanted the network can be told which host it lacked.
type lookups struct {
	mu    sync.Mutex
	names []string
}

func (l *lookups) serve() {
	conn, err := new(net.ListenConfig).ListenPacket(context.Background(), "udp", "127.0.0.1:53")
	if err != nil {
		return
	}
	packet := make([]byte, maxPacket)
	for {
		n, from, err := conn.ReadFrom(packet)
		if err != nil {
			return
		}
		var message dnsmessage.Message
		err = message.Unpack(packet[:n])
		if err != nil || len(message.Questions) == 0 {
			continue
		}
		l.note(message.Questions[0])
		message.Response = true
		message.RecursionAvailable = true
		message.RCode = dnsmessage.RCodeNameError
		message.Additionals = nil
		reply, _ := message.Pack()
		_, _ = conn.WriteTo(reply, from)
	}
}

func (l *lookups) note(question dnsmessage.Question) {
	l.mu.Lock()
	defer l.mu.Unlock()
	name := strings.ToValidUTF8(strings.TrimSuffix(question.Name.String(), "."), "?")
	if question.Type == dnsmessage.TypeA && strings.Contains(name, ".") && len(l.names) < maxLookups && !slices.Contains(l.names, name) {
		l.names = append(l.names, name)
	}
}

func (l *lookups) take() (names []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	names, l.names = l.names, nil
	return names
}
