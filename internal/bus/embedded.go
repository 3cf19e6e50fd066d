package bus

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// An Embedded is a NATS server inside this process. It opens no port: connect with nats.InProcessServer.
type Embedded struct {
	*server.Server
	dir string
	log failureLog
}

// Embed starts a server that stores in dir, and syncs every write before it is
// acknowledged. The caller must make sure that no other server has dir.
func Embed(dir string) (*Embedded, error) {
	s, err := server.NewServer(&server.Options{
		JetStream: true, StoreDir: dir, SyncAlways: true, DontListen: true, NoSigs: true,
		// The default is a share of what is free, under which a store on a disk that has filled would not open.
		JetStreamMaxStore: 1 << 50, JetStreamMaxMemory: 1 << 20,
	})
	if err != nil {
		return nil, err
	}
	e := &Embedded{Server: s, dir: dir, log: make(failureLog, 1)}
	s.SetLogger(e.log, false, false)
	s.Start()
	select {
	case failure := <-e.log:
		e.Close()
		return nil, e.explain(failure)
	default:
	}
	if !s.ReadyForConnections(time.Minute) {
		e.Close()
		return nil, errors.New("the embedded NATS server did not start")
	}
	return e, nil
}

// Watch returns when ctx ends, or with an error when the server can store no more. It does not recover by itself.
func (e *Embedded) Watch(ctx context.Context) error {
	select {
	case failure := <-e.log:
		return e.explain(failure)
	case <-ctx.Done():
		return nil
	}
}

func (e *Embedded) explain(failure error) error {
	if Full(failure) {
		return fmt.Errorf("the disk that holds %s is full; free some space and start again, "+
			"as all that was acknowledged is kept (%w)", e.dir, failure)
	}
	return fmt.Errorf("the store in %s has failed: %w", e.dir, failure)
}

// Close stops the server.
func (e *Embedded) Close() {
	e.Shutdown()
	e.WaitForShutdown()
}

// failureLog keeps the reason why the server cannot go on, which it only logs.
type failureLog chan error

func (l failureLog) Fatalf(format string, args ...any) {
	select {
	case l <- fmt.Errorf(format, args...):
	default:
	}
}

func (l failureLog) Errorf(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if full.MatchString(text) || strings.Contains(text, "will be DISABLED") || strings.Contains(text, "ritical write error") {
		l.Fatalf("%s", text)
	}
}
func (l failureLog) Warnf(format string, args ...any) { l.Errorf(format, args...) }
func (failureLog) Noticef(string, ...any)             {}
func (failureLog) Debugf(string, ...any)              {}
func (failureLog) Tracef(string, ...any)              {}
