package tests

import (
	"context"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/greenlight/greenlight/internal/testbed"
)

func get(t *testing.T, address string) (int, string) {
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(body)
}

// monitored starts `serve`, and returns the URL of its monitor.
func (w *world) monitored(args ...string) (*process, string) {
	p := w.start(append([]string{"serve", "--monitor", "127.0.0.1:0", "--listen", "127.0.0.1:0"}, args...)...)
	return p, "http://" + p.await(`monitor listens" address=(\S+)\n`)[1]
}

// A valve stands before a server, and hangs up on everyone while it is shut.
type valve struct {
	address string
	mu      sync.Mutex
	open    bool
	conns   []net.Conn
}

func newValve(t *testing.T, network, server string) *valve {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	v := &valve{address: listener.Addr().String()}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			far, err := new(net.Dialer).DialContext(context.WithoutCancel(t.Context()), network, server)
			v.mu.Lock()
			if v.open && err == nil {
				v.conns = append(v.conns, near, far)
				go func() { _, _ = io.Copy(near, far); _ = near.Close() }()
				go func() { _, _ = io.Copy(far, near); _ = far.Close() }()
			} else {
				_ = near.Close()
				if err == nil {
					_ = far.Close()
				}
			}
			v.mu.Unlock()
		}
	}()
	return v
}

func (v *valve) set(open bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, conn := range v.conns {
		_ = conn.Close()
	}
	v.open, v.conns = open, nil
}

func TestWhatIsMissingGetsOneLineAndAnUnreadyProcessThatRecovers(t *testing.T) {
	w, url, key := newWorld(t, greeting, greet()).inDocker(testbed.BareImage), startNATS(t), filepath.Join(t.TempDir(), "key")
	socket, local := strings.CutPrefix(testbed.Docker(t, "context", "inspect", "--format", "{{.Endpoints.docker.Host}}"), "unix://")
	if !local {
		t.Skip("needs an engine on a Unix socket")
	}
	toNATS, toEngine := newValve(t, "tcp", strings.TrimPrefix(url, "nats://")), newValve(t, "unix", socket)
	executor, monitor := w.with("DOCKER_HOST=tcp://"+toEngine.address).monitored("executor", "--nats", toNATS.address, "--model-key-file", key)
	unready := func(reason string) {
		executor.await(`level=ERROR msg="not ready" reason=".*` + reason)
		code, said := get(t, monitor+"/readyz")
		require.Equal(t, http.StatusServiceUnavailable, code)
		require.Contains(t, said, reason)
		code, _ = get(t, monitor+"/livez")
		require.Equal(t, http.StatusOK, code)
	}
	ready := func() {
		executor.await(`msg=ready\n`)
		code, _ := get(t, monitor+"/readyz")
		require.Equal(t, http.StatusOK, code)
	}

	unready("no such file")
	require.NoError(t, os.Rename(w.file("a-key\n"), key))
	unready("cannot reach the NATS server")
	toNATS.set(true)
	unready("no gateway has made the streams")
	w.useServer("gateway", "--nats", url)
	w.start("serve", "planner", "--nats", url)
	w.start("serve", "verifier", "--nats", url)
	unready("no Docker engine answers")
	follower := w.start("run", "Greet", "--yes")
	follower.await("Preparing")
	toEngine.set(true)
	ready()
	require.NotContains(t, follower.wait().exits(0).stderr, "parked", "it took no job that it could not do")

	toNATS.set(false)
	unready("NATS")
	toNATS.set(true)
	ready()
	toEngine.set(false)
	unready("has stopped answering")
	require.NoError(t, executor.Process.Signal(syscall.SIGTERM))
	log := executor.wait().exits(0).stderr
	require.NotContains(t, log, "level=WARN")
	require.Less(t, strings.Count(log, "level=ERROR"), 10)
	for _, reason := range []string{"no such file", "no gateway has made", "no Docker engine answers", "has stopped answering"} {
		require.Equal(t, 1, strings.Count(log, reason), log)
	}
}

func TestTheGatewaysHealthFollowsNATS(t *testing.T) {
	w := newWorld(t, nil, script{})
	toNATS := newValve(t, "tcp", strings.TrimPrefix(startNATS(t), "nats://"))
	toNATS.set(true)
	healthClient := grpc_health_v1.NewHealthClient(w.connect(w.serve("gateway", "--nats", toNATS.address)))
	watch, err := healthClient.Watch(w.bearer(""), &grpc_health_v1.HealthCheckRequest{Service: "greenlight.v1.RunService"})
	require.NoError(t, err)
	for _, want := range []string{"SERVING", "NOT_SERVING", "SERVING"} {
		health, err := watch.Recv()
		require.NoError(t, err)
		require.Equal(t, want, health.GetStatus().String())
		toNATS.set(want != "SERVING")
	}
}

func TestAServiceReadsOnlyItsOwnSecretsAndNeverShowsOne(t *testing.T) {
	w := newWorld(t, nil, script{})
	w.set("GREENLIGHT_NATS=" + startNATS(t))
	w.serve("gateway", "--model-key-file", "/missing", "--setup-secret", "TOKEN=/missing")
	w.start("serve", "executor", "--git-token", "git.example=/missing", "--webhook-secret-file", "/missing", "--tls-cert", "/missing").
		await("msg=ready")
	for _, flag := range []string{"--nats-creds", "--model-key-file", "--token-file"} {
		require.NotContains(t, w.cli("serve", flag, "user:the/secret").exits(2).says("give the name of a file").stderr, "the/secret")
	}
}

// flaky hangs up on each caller in another way, and tells of it.
func flaky(t *testing.T) (address string, calls <-chan struct{}) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	called := make(chan struct{}, 1000)
	go func() {
		for n := 0; ; n++ {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			if n%2 == 1 {
				_ = conn.(*net.TCPConn).SetLinger(0)
			} else {
				_ = conn.(*net.TCPConn).CloseWrite()
				_, _ = io.Copy(io.Discard, conn)
			}
			_ = conn.Close()
			called <- struct{}{}
		}
	}()
	return listener.Addr().String(), called
}

func TestAnOutageGetsOneLineHoweverTheNetworkWordsIt(t *testing.T) {
	w := newWorld(t, nil, script{})
	url := startNATS(t)
	w.serve("gateway", "--nats", url)
	for _, missing := range []string{"cannot reach the NATS server", "no Docker engine answers"} {
		address, calls := flaky(t)
		store := url
		if strings.Contains(missing, "NATS") {
			store = address
		}
		executor, _ := w.with("DOCKER_HOST=tcp://"+address).monitored("executor", "--nats", store, "--sandbox", "docker")
		executor.await(missing)
		for range 7 { // the Docker client calls up to three times in one try
			<-calls
		}
		require.NoError(t, executor.Process.Signal(syscall.SIGTERM))
		log := executor.wait().exits(0).stderr
		require.Equal(t, 1, strings.Count(log, "level=ERROR"), log)
	}
}
