package throwawayserver

import (
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	workerv1 "github.com/greenlight/greenlight/gen/greenlight/worker/v1"
	"github.com/greenlight/greenlight/internal/testbed"
)

func TestAnAnswerGoesOnlyToAnInbox(t *testing.T) {
	conn := testbed.Bus(t).JS.Conn()
	requests, answers := make(chan *nats.Msg, 2), make(chan *nats.Msg, 2)
	_, err := conn.ChanSubscribe("asked", requests)
	require.NoError(t, err)
	inbox := conn.NewInbox()
	for _, reply := range []string{"elsewhere", inbox} {
		_, err := conn.ChanSubscribe(reply, answers)
		require.NoError(t, err)
		require.NoError(t, conn.PublishRequest("asked", reply, nil))
		respond(testbed.Receive(t, requests), new(workerv1.ThrowawayUsed))
	}
	require.Equal(t, inbox, testbed.Receive(t, answers).Subject)
}
