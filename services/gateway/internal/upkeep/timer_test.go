package upkeep

import (
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	workerv1 "github.com/greenlight/greenlight/gen/greenlight/worker/v1"
	"github.com/greenlight/greenlight/services/gateway/internal/store"
)

func TestAHandlersErrorChoosesWhenItsTimerFiresAgain(t *testing.T) {
	for name, c := range map[string]struct {
		err   error
		again time.Duration
	}{
		"done":        {nil, 0},
		"failed":      {io.EOF, time.Second},
		"retry":       {Retry(time.Hour, io.EOF), time.Hour},
		"retry now":   {Retry(-time.Second, nil), time.Millisecond},
		"given up":    {GiveUp(io.EOF), 0},
		"undecodable": {fmt.Errorf("read: %w", store.ErrUndecodable), 0},
	} {
		assert.Equal(t, c.again, outcomeOf(c.err).again, name)
	}
}

func TestEachKindIsATaskOfTheTimer(t *testing.T) {
	tasks := new(workerv1.Timer).ProtoReflect().Descriptor().Oneofs().ByName("task").Fields()
	for _, kind := range []Kind{KindExpiry, KindNotice, KindRemoval} {
		assert.NotNil(t, tasks.ByTextName(string(kind)), kind)
	}
}
