package kubernetes

import (
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// kubeconfig names a cluster that is never called.
const kubeconfig = `{apiVersion: v1, kind: Config, current-context: own,
  contexts: [{name: own, context: {cluster: own}}], clusters: [{name: own, cluster: {server: "https://cluster.invalid"}}]}`

func TestTheCanaryIsTakenOverFromAProcessThatEnds(t *testing.T) {
	config := filepath.Join(t.TempDir(), "config")
	require.NoError(t, os.WriteFile(config, []byte(kubeconfig), 0o600))
	t.Setenv("KUBECONFIG", config)
	others, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	c := &Cluster{Settings: Settings{Canary: others.Addr().String()}}
	defer c.Close()
	require.NoError(t, c.connect(t.Context()))

	require.NoError(t, others.Close())
	require.NoError(t, c.connect(t.Context()))
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", c.Canary)
	require.NoError(t, err, "with no canary, a pod that has the network would pass")
	require.NoError(t, conn.Close())
}
