// Package kubernetes is the back end that runs each sandbox as a pod, under the Pod Security standard "baseline".
//
// An init container copies the guest into the pod, and tries the canary. The executor then speaks to the guest over an exec
// session, so the pod needs no token and no route. There is no commit: what setup changed is kept as a layer, and restored in each pod.
package kubernetes

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/go-logr/logr"
	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/services/executor/internal/backend"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

// requestTime bounds each call to the API server that is not a stream.
const requestTime = 30 * time.Second

// A Cluster makes sandboxes in one namespace. It connects on first use, as kubectl would, or else with its pod's service account.
type Cluster struct {
	Settings
	Provisions sandbox.Provisions
	Layers     Layers

	mu     sync.Mutex
	config *rest.Config
	api    *rest.RESTClient
	codec  runtime.ParameterCodec
	canary net.Listener
	// live has the run of each pod that this process has made and not yet removed.
	live map[*pod]string
	// layerLocks are held, by a layer's key, while a job makes it.
	layerLocks backend.Locks
}

// silenceClient keeps client-go from logging each stream that closes. Its errors are returned too.
var silenceClient = sync.OnceFunc(func() { klog.SetLogger(logr.Discard()) })

func (c *Cluster) connect(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.serveCanary(ctx); err != nil {
		return sandbox.BackendUnusable("cannot listen on --pod-canary: %v", err)
	}
	if c.api != nil {
		return nil
	}
	silenceClient()
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, nil).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return sandbox.BackendUnusable("no Kubernetes cluster is configured; " +
			"set KUBECONFIG, or give the executor's pod a service account's token")
	}
	if err != nil {
		return sandbox.BackendUnusable("cannot use the kubeconfig: %v", err)
	}
	// The generated clients would bring in every API group, and slow the start of every command.
	scheme := runtime.NewScheme()
	if err := core.AddToScheme(scheme); err != nil {
		return err
	}
	config.APIPath, config.GroupVersion = "/api", &core.SchemeGroupVersion
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	config.UserAgent = "greenlight"
	config.QPS = -1 // the slots bound the calls
	api, err := rest.RESTClientFor(config)
	if err != nil {
		return sandbox.BackendUnusable("cannot use the cluster at %s: %v", config.Host, err)
	}
	c.config, c.api, c.codec = config, api, runtime.NewParameterCodec(scheme)
	c.live = map[*pod]string{}
	return nil
}

// pods begins a call about the namespace's pods.
func (c *Cluster) pods(verb string) *rest.Request {
	return c.api.Verb(verb).Namespace(c.Namespace).Resource("pods")
}

// Check says why the cluster cannot be used now, if it cannot.
func (c *Cluster) Check(ctx context.Context) error {
	if err := c.connect(ctx); err != nil {
		return err
	}
	err := c.pods("GET").Name("none").Timeout(requestTime).Do(ctx).Error()
	if err == nil || apierrors.IsNotFound(err) {
		return nil
	}
	return transient("the cluster at %s cannot be used: %v", c.config.Host, err)
}

// Describe starts a pod, as that is the only test of all that one needs, and says what it found.
func (c *Cluster) Describe(ctx context.Context) (string, error) {
	if err := c.Check(ctx); err != nil {
		return "", err
	}
	var version struct{ GitVersion string }
	answer, _ := c.api.Get().AbsPath("/version").Timeout(requestTime).DoRaw(ctx)
	_ = json.Unmarshal(answer, &version) // a cluster may keep it secret
	started := time.Now()
	p, err := c.start(ctx, sandbox.Spec{Run: "doctor", Environment: &pb.Environment{Image: c.GuestImage}, Progress: func(string, bool) {}})
	if err != nil {
		return "", err
	}
	defer p.remove()
	network := "it could not reach the canary"
	if c.Canary == "" {
		network = "its network was not tested"
	}
	return fmt.Sprintf("Kubernetes %s at %s; a pod started in %s within %s, and %s",
		version.GitVersion, c.config.Host, c.Namespace, time.Since(started).Round(100*time.Millisecond), network), nil
}
