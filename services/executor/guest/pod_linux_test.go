package guest

import (
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestTheCanaryCountsOnlyIfItStaysInReach(t *testing.T) {
	canary, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer canary.Close()
	require.Contains(t, listeningPorts(), uint32(canary.Addr().(*net.TCPAddr).Port))
	require.False(t, becomesUnreachable(canary.Addr().String(), 0))

	go func() { // a policy that comes late
		for range 2 {
			conn, err := canary.Accept()
			if err == nil {
				_ = conn.Close()
			}
		}
		_ = canary.Close()
	}()
	require.True(t, becomesUnreachable(canary.Addr().String(), time.Minute))
}
