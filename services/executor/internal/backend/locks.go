package backend

import (
	"context"
	"sync"
)

// Locks are a lock for each key, so that of the jobs that want the same image or layer only one makes it. The zero value is ready for use.
type Locks struct {
	// held has a channel for each key that is locked, which is closed when it is unlocked.
	held sync.Map
}

// TryLock takes a key's lock if that is free.
func (l *Locks) TryLock(key string) (unlock func(), locked bool) {
	unlocked := make(chan struct{})
	_, taken := l.held.LoadOrStore(key, unlocked)
	if taken {
		return nil, false
	}
	return func() {
		l.held.Delete(key)
		close(unlocked)
	}, true
}

// Wait returns once the present holder of a key's lock, if any, has unlocked it.
func (l *Locks) Wait(ctx context.Context, key string) error {
	unlocked, taken := l.held.Load(key)
	if !taken {
		return nil
	}
	select {
	case <-unlocked.(chan struct{}):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Lock takes a key's lock, unless ctx ends first.
func (l *Locks) Lock(ctx context.Context, key string) (unlock func(), err error) {
	for {
		unlock, locked := l.TryLock(key)
		if locked {
			return unlock, nil
		}
		if err := l.Wait(ctx, key); err != nil {
			return nil, err
		}
	}
}
