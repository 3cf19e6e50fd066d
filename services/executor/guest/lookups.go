package guest

import (
	"context"
	"net"
	"slices"
	"strings"
	"sync"

	"golang.org/x/net/dns/dnsmessage"
)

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
