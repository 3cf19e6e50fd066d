package guest

import (
	"net"
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAPodPassesOnlyIfItsNetworkBlocksTheCanary(t *testing.T) {
	dropped := os.ErrDeadlineExceeded
	noRoute := &net.OpError{Op: "dial", Err: os.NewSyscallError("connect", syscall.ENETUNREACH)}
	for name, c := range map[string]struct {
		// tries are the outcomes of connecting. The last one repeats.
		tries   []error
		failure string
	}{
		"a policy that drops":              {tries: []error{dropped}},
		"a policy that rejects":            {tries: []error{syscall.ECONNREFUSED}},
		"a policy that comes late":         {tries: []error{nil, nil, dropped}},
		"a closed network that comes late": {tries: []error{noRoute, noRoute, dropped}},
		"no policy":                        {[]error{nil}, OpenNetwork},
		"a busy node":                      {[]error{dropped, nil, dropped, nil}, OpenNetwork},
		"an open network that comes late":  {[]error{noRoute, noRoute, syscall.EADDRNOTAVAIL, syscall.EADDRNOTAVAIL, nil}, OpenNetwork},
		"no network yet":                   {[]error{noRoute}, NoNetwork},
	} {
		synctest.Test(t, func(t *testing.T) {
			next := 0
			err := checkBlocked(func() error {
				outcome := c.tries[min(next, len(c.tries)-1)]
				next++
				return outcome
			})
			if c.failure == "" {
				require.NoError(t, err, name)
			} else {
				require.EqualError(t, err, c.failure, name)
			}
		})
	}
}

func TestAPortIsSeenWhileItListens(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.Contains(t, listeningPorts(), uint32(listener.Addr().(*net.TCPAddr).Port))
	require.NoError(t, dial(listener.Addr().String(), time.Minute))
	require.NoError(t, listener.Close())
	require.ErrorIs(t, dial(listener.Addr().String(), time.Minute), syscall.ECONNREFUSED)
}
