package bus

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// Embed starts a NATS server inside this process, storing in dir and syncing
// every write before it is acknowledged. It opens no port: connect with
// nats.InProcessServer. The caller must make sure that no other server has dir.
func Embed(dir string) (*server.Server, error) {
	s, err := server.NewServer(&server.Options{
		JetStream: true, StoreDir: dir, SyncAlways: true, DontListen: true, NoSigs: true,
	})
	if err != nil {
		return nil, err
	}
	var log fatalLog
	s.SetLogger(&log, false, false)
	s.Start()
	if fatal := log.first.Load(); fatal != nil {
		s.Shutdown()
		return nil, fmt.Errorf("start NATS in %s: %s", dir, *fatal)
	}
	if !s.ReadyForConnections(time.Minute) {
		s.Shutdown()
		return nil, errors.New("the embedded NATS server did not start")
	}
	return s, nil
}

// fatalLog keeps the reason why the server could not start, which it only logs.
type fatalLog struct{ first atomic.Pointer[string] }

func (l *fatalLog) Fatalf(format string, args ...any) {
	l.first.CompareAndSwap(nil, new(fmt.Sprintf(format, args...)))
}
func (*fatalLog) Noticef(string, ...any) {}
func (*fatalLog) Warnf(string, ...any)   {}
func (*fatalLog) Errorf(string, ...any)  {}
func (*fatalLog) Debugf(string, ...any)  {}
func (*fatalLog) Tracef(string, ...any)  {}
