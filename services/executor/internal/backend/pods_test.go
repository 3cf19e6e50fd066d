package backend_test

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/services/executor/internal/backend/kubernetes"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

// `make test-k8s` sets these. Without them no test needs a cluster.
var (
	podNamespace = flag.String("pod-namespace", "", "test the Kubernetes back end too, in this namespace of the current kubeconfig")
	podImage     = flag.String("pod-image", "", "Greenlight's image. With -bare added it names busybox, and with -user that for user 1001")
	podKubectl   = flag.String("kubectl", "kubectl", "the command for kubectl")
)

func cluster(tb testing.TB) *kubernetes.Cluster {
	c := &kubernetes.Cluster{Settings: kubernetes.Settings{Namespace: *podNamespace, GuestImage: *podImage, CPUs: 1, Memory: memory}}
	c.Layers.Dir = tb.TempDir()
	require.NoError(tb, c.AddRequest("cpu=10m"))
	return c
}

func kubectl(tb testing.TB, input string, args ...string) string {
	tb.Helper()
	args = slices.Concat(strings.Fields(*podKubectl), []string{"--namespace", *podNamespace}, args)
	command := exec.CommandContext(context.WithoutCancel(tb.Context()), args[0], args[1:]...)
	var said strings.Builder
	command.Stdin, command.Stderr = strings.NewReader(input), &said
	out, err := command.Output()
	require.NoError(tb, err, "%v: %s", args, &said)
	return strings.TrimSpace(string(out))
}

// podsOf names a run's pods that are not on their way out.
func podsOf(tb testing.TB, run string) string {
	const names = "go-template={{range .items}}{{if not .metadata.deletionTimestamp}}{{.metadata.name}} {{end}}{{end}}"
	return kubectl(tb, "", "get", "pods", "--selector", "greenlight.run="+run, "--output", names)
}

// podSpec is for a busybox sandbox, in which setup has run.
func podSpec(tb testing.TB, run, setup string) sandbox.Spec {
	return sandbox.Spec{
		Run: run, Key: setup, Environment: &pb.Environment{Image: *podImage + "-bare"}, Progress: func(string, bool) {},
		Prepare: func(ctx context.Context, box *sandbox.Box) error {
			exit, err := box.Exec(ctx, sandbox.Command{Shell: setup, Timeout: time.Minute, MaxOutput: 1000})
			if exit.GetCode() != 0 {
				return fmt.Errorf("%s: %s", tb.Name(), exit.GetOutput())
			}
			return err
		},
	}
}

func openPod(tb testing.TB, c *kubernetes.Cluster, spec sandbox.Spec) *sandbox.Box {
	tb.Helper()
	box, err := c.Open(tb.Context(), spec)
	require.NoError(tb, err)
	tb.Cleanup(box.Close)
	return box
}

func testPods(t *testing.T) {
	c := cluster(t)
	for name, check := range contract {
		t.Run(name, func(t *testing.T) {
			box := open(t, c, *podImage+"-bare", "echo yes > prepared")
			require.Equal(t, "yes", run(t, box, "cat prepared"), "no other sandbox's work shows")
			check(t, box)
		})
	}
	for name, check := range podCases {
		t.Run(name, func(t *testing.T) { check(t, cluster(t)) })
	}
}

var podCases = map[string]func(*testing.T, *kubernetes.Cluster){
	"a pod is confined, logs nothing, and is then gone": func(t *testing.T, c *kubernetes.Cluster) {
		box := openPod(t, c, podSpec(t, "confined", "true"))
		require.Equal(t, "0000000000000000", run(t, box, "grep ^Cap /proc/self/status | cut -f2 | sort -u"))
		require.Empty(t, run(t, box, "ls /var/run/secrets 2>/dev/null; env | grep KUBERNETES; true"))
		require.NotZero(t, try(t, box, "echo noise > /proc/1/fd/1 || : > /.greenlight/bin/guest").GetCode())
		require.Contains(t, string(try(t, box, "kill -KILL $(pidof guest)").GetOutput()), "not permitted", "the relay is another user's")
		require.Contains(t, try(t, box, "nslookup -type=a mirror.invalid").GetLookups(), "mirror.invalid")
		require.Empty(t, kubectl(t, "", "logs", podsOf(t, "confined"), "--all-containers"))
		box.Close()
		require.Empty(t, podsOf(t, "confined"))
	},
	"setup runs once, and all that it changed is restored": func(t *testing.T, c *kubernetes.Cluster) {
		c.Provisions.Files = map[string][]byte{"/etc/mirror/settings": []byte("given")}
		spec := podSpec(t, "once", "rm /bin/vi; mkdir -p /opt/x; echo tool > /opt/x/a; ln /opt/x/a b; chown -R 1000 /opt/x; chmod 4755 b")
		var setups atomic.Int32
		prepare := spec.Prepare
		spec.Prepare = func(ctx context.Context, box *sandbox.Box) error {
			setups.Add(1)
			return prepare(ctx, box)
		}
		var opening sync.WaitGroup
		opening.Go(func() {
			box, err := c.Open(t.Context(), spec)
			if assert.NoError(t, err) {
				box.Close()
			}
		})
		box := openPod(t, c, spec)
		opening.Wait()
		require.Equal(t, "1000 4755 2\ngiven", run(t, box, "! test -L /bin/vi && stat -c '%u %a %h' b && cat /etc/mirror/settings"))
		require.EqualValues(t, 1, setups.Load())
		spec.Tenant = "other"
		require.NotEqual(t, box.Image, openPod(t, c, spec).Image)
		require.EqualValues(t, 2, setups.Load())
	},
	"setup goes on from an earlier one, unless it fails there": func(t *testing.T, c *kubernetes.Cluster) {
		for _, step := range [][2]string{{"touch a", "a"}, {"touch b", "a\nb"}, {"! test -e a && touch c", "c"}} {
			spec := podSpec(t, "earlier", step[0])
			spec.From, spec.Seeds = "seed", "seed"
			require.Equal(t, step[1], run(t, openPod(t, c, spec), "ls"))
		}
	},
	"setup that changes too much is refused": func(t *testing.T, c *kubernetes.Cluster) {
		c.Layers.MaxSize = 1 << 20
		_, err := c.Open(t.Context(), podSpec(t, "large", "head -c 3000000 /dev/urandom > large"))
		require.ErrorContains(t, err, "setup changed more than 1MiB")
		require.Empty(t, podsOf(t, "large"))
	},
	"the image's own user runs the commands": func(t *testing.T, c *kubernetes.Cluster) {
		spec := podSpec(t, "user", "mkdir -p $HOME/cache/a; touch file $HOME/cache/a/b /tmp/c; chmod -R a-w $HOME/cache")
		spec.Environment.Image = *podImage + "-user"
		require.Equal(t, "1001", run(t, openPod(t, c, spec), "cat file $HOME/cache/a/b /tmp/c && touch new && id -u"))
		spec.Environment.Workspace = "/app"
		_, err := c.Open(t.Context(), spec)
		require.ErrorContains(t, err, "cannot write to /app")
	},
	"the proxy is the way out": func(t *testing.T, c *kubernetes.Cluster) {
		box := openPod(t, c, podSpec(t, "proxy", "true"))
		box.SetProxy(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = fmt.Fprint(w, "asked for ", r.Host) }))
		require.Equal(t, "asked for mirror.invalid", run(t, box, "wget -qO- http://mirror.invalid/"))
	},
	"services start afresh each time": func(t *testing.T, c *kubernetes.Cluster) {
		spec := podSpec(t, "services", "true")
		serve := []string{"sh", "-c", "echo $WORD >> /tmp/index.html; exec httpd -f -h /tmp -p $PORT"}
		spec.Environment.Services = []*pb.Service{
			{Name: "web", Image: *podImage + "-bare", Command: serve, Port: 80, Env: map[string]string{"PORT": "80", "WORD": "$$one"}},
			{Name: "any-port", Image: *podImage + "-user", Command: serve, Env: map[string]string{"PORT": "81", "WORD": "two"}},
		}
		box := openPod(t, c, spec)
		for range 3 {
			require.NoError(t, box.Services.Restart(t.Context()))
			require.Equal(t, "$$one\ntwo", run(t, box, "wget -qO- http://web/ http://any-port:81/ && ! pidof httpd"))
		}
		require.NotEmpty(t, box.Services.Images()[1].GetId())
	},
	"a service that fails says why": func(t *testing.T, c *kubernetes.Cluster) {
		spec := podSpec(t, "failing", "true")
		fail := []string{"sh", "-c", "echo no password; exit 3"}
		spec.Environment.Services = []*pb.Service{{Name: "db", Image: *podImage + "-bare", Command: fail, Port: 5432}}
		require.ErrorContains(t, openPod(t, c, spec).Services.Restart(t.Context()), "exit code 3. no password")
	},
	"running out of memory is a command's result, even if the container dies": func(t *testing.T, c *kubernetes.Cluster) {
		spec := podSpec(t, "memory", "true")
		spec.Environment.Image = *podImage + "-user"
		box := openPod(t, c, spec)
		// On cgroup v2 the kernel kills the container. On v1 it spares the guest, which then ends for lack of this user's relay.
		exit := try(t, box, "tail /dev/zero; kill -KILL $(pidof guest); sleep 600")
		require.Equal(t, sandbox.KilledWhole().GetOutput(), exit.GetOutput())
		require.True(t, exit.GetOutOfMemory())
		require.ErrorIs(t, box.Err(), sandbox.ErrMemory)
	},
	"a sandbox that writes too much is ended": func(t *testing.T, c *kubernetes.Cluster) {
		c.Disk = 20 << 20
		box := openPod(t, c, podSpec(t, "disk", "true"))
		_, err := box.Exec(t.Context(), sandbox.Command{Shell: "head -c 40000000 /dev/zero > large; sleep 600", Timeout: 5 * time.Minute})
		require.ErrorIs(t, err, sandbox.ErrDisk)
	},
	"an eviction is named": func(t *testing.T, c *kubernetes.Cluster) {
		box := openPod(t, c, podSpec(t, "evicted", "true"))
		name := podsOf(t, "evicted")
		kubectl(t, fmt.Sprintf(`{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": %q}}`, name),
			"create", "--filename", "-", "--raw", "/api/v1/namespaces/"+*podNamespace+"/pods/"+name+"/eviction")
		<-box.Ended()
		require.ErrorIs(t, box.Err(), sandbox.ErrBroken)
		require.ErrorContains(t, box.Err(), "EvictionByEvictionAPI")
	},
	"a pod that is not admitted stops the run": func(t *testing.T, c *kubernetes.Cluster) {
		c.RuntimeClass = "missing"
		_, err := c.Open(t.Context(), podSpec(t, "refused", "true"))
		require.Contains(t, queue.Stopped(t.Context(), err).GetReason(), `RuntimeClass "missing" not found`)
	},
	"an image that cannot be pulled is named": func(t *testing.T, c *kubernetes.Cluster) {
		spec := podSpec(t, "unpulled", "true")
		spec.Environment.Image = "registry.invalid/missing:1"
		_, err := c.Open(t.Context(), spec)
		require.ErrorAs(t, err, new(*sandbox.UnusableError))
		require.Regexp(t, "cannot pull registry.invalid/missing:1: .*failed to", err.Error())
		require.Empty(t, podsOf(t, "unpulled"))
	},
	"a pod that cannot be scheduled says why, and goes with its job": func(t *testing.T, c *kubernetes.Cluster) {
		c.NodeSelector = map[string]string{"pool": "missing"}
		ctx, cancel := context.WithCancel(t.Context())
		spec, said := podSpec(t, "unscheduled", "true"), ""
		spec.Progress = func(text string, _ bool) {
			said = text
			cancel()
		}
		_, err := c.Open(ctx, spec)
		require.Error(t, err)
		require.Contains(t, said, "didn't match Pod's node affinity/selector")
		require.Empty(t, podsOf(t, "unscheduled"))
	},
	"a full quota is waited out": func(t *testing.T, c *kubernetes.Cluster) {
		kubectl(t, "", "create", "quota", "full", "--hard", "pods=0")
		lift := sync.OnceFunc(func() { kubectl(t, "", "delete", "quota", "full") })
		defer lift()
		kubectl(t, "", "wait", "quota/full", "--for", "jsonpath={.status.hard.pods}=0")
		spec, waited := podSpec(t, "quota", "true"), false
		spec.Progress = func(text string, _ bool) {
			waited = waited || strings.Contains(text, "exceeded quota: full")
			lift()
		}
		openPod(t, c, spec)
		require.True(t, waited)
	},
}

// BenchmarkPodStart compares the opening of a prepared sandbox with the time that a bare pod takes to run.
func BenchmarkPodStart(b *testing.B) {
	if *podNamespace == "" {
		b.Skip("needs a cluster; `make test-k8s` runs it")
	}
	c, spec := cluster(b), podSpec(b, "start", "for n in $(seq 1000); do seq $n > $n; done") // a repository of 1,000 files
	openPod(b, c, spec).Close()
	var own, bare time.Duration
	for b.Loop() {
		kubectl(b, "", "wait", "pods", "--all", "--for=delete", "--timeout=1m")
		start := time.Now()
		box := openPod(b, c, spec)
		run(b, box, "true")
		own += time.Since(start)
		box.Close()

		kubectl(b, "", "wait", "pods", "--all", "--for=delete", "--timeout=1m")
		kubectl(b, "", "run", "bare", "--image", spec.Environment.GetImage(), "--restart=Never", "--", "sleep", "600")
		start = time.Now()
		kubectl(b, "", "wait", "pod/bare", "--for", "jsonpath={.status.phase}=Running")
		bare += time.Since(start)
		kubectl(b, "", "delete", "pod/bare", "--now")
	}
	b.ReportMetric(own.Seconds()/float64(b.N), "s/sandbox")
	b.ReportMetric(bare.Seconds()/float64(b.N), "s/bare-pod")
	b.ReportMetric(0, "ns/op")
}
