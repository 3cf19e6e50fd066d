package chaos

import (
	"cmp"
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A process is a program that is started again whenever it ends, as by an orchestrator.
type process struct {
	name, log string
	command   func() *exec.Cmd
	// busy is held by the fault that is being done to it.
	busy sync.Mutex

	mu      sync.Mutex
	running *os.Process
	ended   chan struct{}
	// down is how long it stays so after its next end.
	down    time.Duration
	retired bool
}

// supervise runs a program until the test ends, with its output in the cluster's folder.
func (c *cluster) supervise(name string, command func() *exec.Cmd) *process {
	p := &process{name: name, log: filepath.Join(c.dir, name+".log"), command: command}
	p.start(c)
	c.Cleanup(func() {
		p.mu.Lock()
		p.retired = true
		p.mu.Unlock()
		p.signal(syscall.SIGCONT)
		p.end(syscall.SIGTERM, 0)
	})
	return p
}

// started begins each life of a process in its log.
const started = "--- started\n"

func (p *process) start(tb testing.TB) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.retired {
		return
	}
	log, err := os.OpenFile(p.log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	defer log.Close() //nolint:staticcheck // a nil file closes too
	_, _ = log.WriteString(started)
	command, ended := p.command(), make(chan struct{})
	command.Stdout, command.Stderr = log, log
	if !assert.NoError(tb, cmp.Or(err, command.Start())) {
		return
	}
	p.running, p.ended, p.down = command.Process, ended, 500*time.Millisecond
	go func() {
		_ = command.Wait()
		p.mu.Lock()
		defer p.mu.Unlock()
		close(ended)
		time.AfterFunc(p.down, func() { p.start(tb) })
	}()
}

func (p *process) signal(signal syscall.Signal) {
	p.mu.Lock()
	defer p.mu.Unlock()
	_ = p.running.Signal(signal)
}

// end sends a signal, and returns when the process has gone. It comes back after down.
func (p *process) end(signal syscall.Signal, down time.Duration) {
	p.mu.Lock()
	running, ended := p.running, p.ended
	p.down = down
	p.mu.Unlock()
	defer time.AfterFunc(time.Minute, func() { _ = running.Kill() }).Stop()
	_ = running.Signal(signal)
	<-ended
}

func (p *process) said() string {
	text, _ := os.ReadFile(p.log)
	return string(text)
}

// A link is a process's way to the NATS servers, which can be cut.
type link struct {
	urls []string
	// open is held while the link is silent.
	open  sync.RWMutex
	conns sync.Map
}

func newLink(tb testing.TB, servers []string) *link {
	l := new(link)
	for _, server := range servers {
		listener, err := new(net.ListenConfig).Listen(tb.Context(), "tcp", "127.0.0.1:0")
		require.NoError(tb, err)
		tb.Cleanup(func() { _ = listener.Close() })
		l.urls = append(l.urls, "nats://"+listener.Addr().String())
		go func() {
			for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
				far, err := new(net.Dialer).DialContext(context.WithoutCancel(tb.Context()), "tcp", server)
				if err != nil {
					_ = near.Close()
					continue
				}
				go l.carry(near, far)
				go l.carry(far, near)
			}
		}()
	}
	return l
}

func (l *link) carry(from, to net.Conn) {
	l.conns.Store(from, true)
	defer l.conns.Delete(from)
	defer to.Close()
	for buffer := make([]byte, 32<<10); ; {
		n, err := from.Read(buffer)
		l.open.RLock()
		l.open.RUnlock() //nolint:staticcheck // it only waits
		_, failed := to.Write(buffer[:n])
		if err != nil || failed != nil {
			return
		}
	}
}

// cut silences the link for a time. What was on its way then arrives late, or is lost with its connection.
func (l *link) cut(during func(), lose bool) {
	l.open.Lock()
	defer l.open.Unlock()
	during()
	if lose {
		for conn := range l.conns.Range {
			_ = conn.(net.Conn).Close()
		}
	}
}
