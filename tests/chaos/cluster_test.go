// Package chaos does faults to real processes at random moments, and checks that nothing is lost.
package chaos

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials/insecure"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/testbed"
)

var program string

func TestMain(m *testing.M) {
	testbed.WithPrograms(func(programs testbed.Programs) {
		program = programs.Race()
		m.Run()
	})
}

// A cluster is three NATS servers, two of each service, and an engine.
type cluster struct {
	testing.TB
	dir      string
	model    *model
	nats     []*process
	monitors []string
	services []*service
	gateways []pb.RunServiceClient
	batches  []pb.BatchServiceClient
	bus      *bus.Bus
	// engine is nil, and there are no disks, unless the test may start the one and mount the others.
	engine     *process
	dockerHost string
	disks      map[string]string
	origin     testbed.Repo
	originURL  string
	// seenHolds is the set of each hold that a watched run had.
	seenHolds sync.Map
}

type service struct {
	*process
	link *link
}

// newGround is a cluster with no NATS and no service yet. Its logs are kept if the test fails.
func newGround(tb testing.TB) *cluster {
	testbed.NeedDocker(tb)
	dir, err := os.MkdirTemp("", "greenlight-chaos-") //nolint:usetesting // it may outlive the test
	require.NoError(tb, err)
	tb.Cleanup(func() {
		if tb.Failed() {
			tb.Logf("The processes' logs are in %s", dir)
		} else {
			_ = os.RemoveAll(dir)
		}
	})
	c := &cluster{TB: tb, dir: dir, model: newModel(tb), disks: map[string]string{}}
	c.origin = testbed.NewRepo(tb, testbed.Files{"log": "", "other": "untouched\n"})
	c.origin.Git("config", "core.logAllRefUpdates", "always")
	c.originURL = c.origin.Serve(nil)
	c.startEngine()
	return c
}

func newCluster(tb testing.TB, flags ...string) *cluster {
	c := newGround(tb)
	servers := c.startNATS()
	for _, kind := range bus.Services {
		for n := range 2 {
			name, link := fmt.Sprint(kind, n+1), newLink(c, servers)
			credentials := filepath.Join(c.dir, name+".creds")
			require.NoError(c, os.WriteFile(credentials, []byte(kind+":"+kind), 0o600))
			natsFlags := []string{"--nats", strings.Join(link.urls, ","), "--nats-creds", credentials, "--nats-replicas", "3"}
			c.startService(kind, name, append(natsFlags, flags...)...).link = link
		}
	}
	conn, err := nats.Connect(strings.Join(servers, ","), nats.UserInfo(bus.Gateway, "gateway"), nats.CustomInboxPrefix("_INBOX.gateway"),
		nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1), nats.ReconnectWait(200*time.Millisecond), nats.PingInterval(time.Second))
	require.NoError(tb, err)
	tb.Cleanup(conn.Close)
	for _, s := range c.services {
		c.await(s.name+" to be ready", func() bool { return strings.Contains(s.said(), "msg=ready") })
	}
	c.await("the streams", func() bool {
		c.bus, err = bus.Create(tb.Context(), conn, 3)
		return err == nil
	})
	return c
}

// await polls for what no event announces.
func (c *cluster) await(what string, holds func() bool) bool {
	for deadline := time.Now().Add(3 * time.Minute); !holds(); _ = bus.Sleep(c.Context(), 100*time.Millisecond) {
		if time.Now().After(deadline) || c.Context().Err() != nil {
			c.Errorf("waited in vain for %s", what)
			return false
		}
	}
	return true
}

var lastPort = 20000 + os.Getpid()%200*50

// address is below the range that the system hands out, so it stays free while its owner is down.
func (c *cluster) address() string {
	for {
		lastPort++
		if listener, err := new(net.ListenConfig).Listen(c.Context(), "tcp", fmt.Sprint("127.0.0.1:", lastPort)); err == nil {
			_ = listener.Close()
			return listener.Addr().String()
		}
	}
}

// disk makes a folder, which is a small file system of its own if the test may mount one.
func (c *cluster) disk(name string) string {
	dir := filepath.Join(c.dir, name)
	require.NoError(c, os.Mkdir(dir, 0o700))
	if testbed.Mount(c, dir, "256m") {
		c.disks[name] = dir
	}
	return dir
}

func (c *cluster) startEngine() {
	dockerd, err := exec.LookPath("dockerd")
	if os.Geteuid() != 0 || err != nil {
		c.dockerHost = testbed.DockerHost(c)
		return
	}
	root := filepath.Join(c.dir, "engine")
	config := filepath.Join(c.dir, "daemon.json")
	require.NoError(c, os.WriteFile(config, []byte("{}"), 0o600))
	c.dockerHost = "unix://" + root + ".sock"
	c.Cleanup(func() { _ = os.RemoveAll(root) })
	// Its mounts end with it. One that it has leaked would keep a dead container that no client can remove.
	c.engine = c.supervise("engine", func() *exec.Cmd {
		return exec.Command("unshare", "--mount", dockerd, //nolint:noctx // supervised
			"--config-file", config, "--host", c.dockerHost, "--data-root", root, "--exec-root", root+"-run", "--pidfile", root+".pid",
			"--containerd-namespace", filepath.Base(c.dir), "--containerd-plugins-namespace", filepath.Base(c.dir)+"-plugins",
			"--bridge=none", "--iptables=false", "--ip-forward=false", "--ip-masq=false", "--shutdown-timeout=1")
	})
	c.await("the engine", c.engineAnswers)
	image := filepath.Join(c.dir, "image.tar")
	testbed.Docker(c, "save", "--output", image, testbed.BareImage)
	testbed.Docker(c, "--host", c.dockerHost, "load", "--input", image)
}

func (c *cluster) docker(args ...string) (string, error) {
	out, err := exec.CommandContext(c.Context(), "docker", append([]string{"--host", c.dockerHost}, args...)...).Output()
	return strings.TrimSpace(string(out)), err
}

func (c *cluster) engineAnswers() bool {
	_, err := c.docker("ps")
	return err == nil
}

// containers lists this installation's.
func (c *cluster) containers(args ...string) []string {
	out, err := c.docker(append([]string{"ps", "--quiet", "--filter", "label=greenlight.installation=" + c.bus.Installation()}, args...)...)
	if err != nil {
		return []string{"the engine does not answer"}
	}
	return strings.Fields(out)
}

// startNATS gives the servers the permissions that are shipped.
func (c *cluster) startNATS() (clients []string) {
	permissions, err := os.ReadFile("../../deploy/nats/permissions.conf")
	require.NoError(c, err)
	server := testbed.Compile(c, "tests/chaos/natsserver")
	routes := []string{c.address(), c.address(), c.address()}
	for n, route := range routes {
		name := fmt.Sprint("nats", n+1)
		clients, c.monitors = append(clients, c.address()), append(c.monitors, c.address())
		config := filepath.Join(c.dir, name+".conf")
		require.NoError(c, os.WriteFile(config, fmt.Appendf(nil, `server_name: %s
			listen: %q
			http: %q
			jetstream { store_dir: %q, sync_interval: always, max_file_store: 1G }
			cluster { name: chaos, listen: %q, no_advertise: true, routes: ["nats://%s"] }
			%s`, name, clients[n], c.monitors[n], c.disk(name), route, strings.Join(routes, `", "nats://`), permissions), 0o600))
		c.nats = append(c.nats, c.supervise(name, func() *exec.Cmd {
			command := exec.Command(server, config) //nolint:noctx // supervised
			for _, kind := range bus.Services {
				command.Env = append(command.Env, strings.ToUpper(kind)+"_PASSWORD="+kind)
			}
			return command
		}))
	}
	return clients
}

// natsIsWell reports whether each server has all that the others have.
func (c *cluster) natsIsWell() bool {
	return !slices.ContainsFunc(c.monitors, func(monitor string) bool {
		request, _ := http.NewRequestWithContext(c.Context(), http.MethodGet, "http://"+monitor+"/healthz", nil)
		response, err := (&http.Client{Timeout: 2 * time.Second}).Do(request)
		return err != nil || response.Body.Close() != nil || response.StatusCode != http.StatusOK
	})
}

const token = "the-operators-token"

func (c *cluster) startService(kind, name string, flags ...string) *service {
	s, disk, listen := new(service), c.disk(name), c.address()
	s.process = c.supervise(name, func() *exec.Cmd {
		command := exec.Command(program, "serve", kind) //nolint:noctx // supervised
		command.Args = append(command.Args, "--listen", listen, "--data-dir", filepath.Join(disk, "data"), "--model-retry-time", "2s")
		command.Args = append(command.Args, flags...)
		// The key tells the model who calls.
		command.Env = []string{
			"PATH=" + os.Getenv("PATH"), "TMPDIR=" + disk, "DOCKER_HOST=" + c.dockerHost, "GREENLIGHT_TOKEN=" + token,
			"OPENAI_BASE_URL=" + c.model.url, "OPENAI_API_KEY=" + name, "GORACE=atexit_sleep_ms=0",
		}
		return command
	})
	c.services = append(c.services, s)
	if kind == bus.Gateway || kind == "all" {
		conn, err := grpc.NewClient(listen, grpc.WithTransportCredentials(insecure.NewCredentials()),
			grpc.WithConnectParams(grpc.ConnectParams{
				MinConnectTimeout: 5 * time.Second,
				Backoff:           backoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 1, MaxDelay: time.Second},
			}))
		require.NoError(c, err)
		c.Cleanup(func() { _ = conn.Close() })
		c.gateways = append(c.gateways, pb.NewRunServiceClient(conn))
		c.batches = append(c.batches, pb.NewBatchServiceClient(conn))
	}
	return s
}
