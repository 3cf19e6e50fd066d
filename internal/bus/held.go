package bus

import (
	"context"
	"errors"
)

// Held reports whether a run or an upload holds a source's scope. It only reads, so a worker may ask.
func (b *Bus) Held(ctx context.Context, scope string) (bool, error) {
	last, err := message(b.blobs.GetLastMsgForSubject(ctx, holdSubject(scope, "*")))
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return last.Subject != holdSubject(scope, removal), nil
}
