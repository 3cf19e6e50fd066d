// Command k8s takes 20 runs through a real cluster while its pods are scaled, deleted and rolled.
// Run it with `make test-k8s`. It works in a new namespace of the current kubeconfig.
package main

import (
	"crypto/rand"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

var (
	image = flag.String("image", "greenlight:dev", "the image to test, which must have a tag")
	load  = flag.String("load", "docker push",
		"a command that gives the cluster the image named after it, such as 'kind load docker-image'")
	kubectlCommand = flag.String("kubectl", "kubectl", "the command for kubectl")
	manifests      = flag.String("manifests", "deploy/k8s/overlays/pods", "the base, or an overlay")
	contract       = flag.Bool("contract", true, "with sandboxes as pods, end with the back end's own tests and its benchmark")
	isStage        = flag.Bool("stage", false, "be the part that runs in the cluster")

	namespace   = "greenlight-test-" + strings.ToLower(rand.Text()[:6])
	token       = password()
	deployments = []string{"deployment/gateway", "deployment/planner", "deployment/executor", "deployment/verifier"}
)

const runCount = 20

func main() {
	flag.Parse()
	if *isStage {
		log.Fatal(stage())
	}
	dir, err := filepath.Abs(filepath.Join("bin", namespace))
	must(err)
	must(os.MkdirAll(dir, 0o700))
	defer os.RemoveAll(dir)
	loadImages(dir)
	install(dir)
	var settings []string
	if inPods() {
		settings = testNetwork(dir)
		fillQuota()
	}

	started := time.Now()
	createRuns()
	if inPods() {
		liftQuota()
	}
	approve(pb.RunState_RUN_STATE_AWAITING_PLAN_APPROVAL)
	interrupted := disturb(dir, settings)
	askStage("release")
	approve(pb.RunState_RUN_STATE_AWAITING_DIFF_APPROVAL)
	checkRuns()

	repeats := askStage("calls") - runCount*callsPerRun
	if repeats > interrupted {
		must(fmt.Errorf("%d model calls were repeated, where up to %d were interrupted", repeats, interrupted))
	}
	restarts := mustRun(kubectl("get", "pods", "--output", "jsonpath={..restartCount}")...)
	if strings.Trim(restarts, "0 ") != "" {
		must(fmt.Errorf("the containers' restarts are %s", restarts))
	}
	log.Printf("All %d runs succeeded, in %s. %d model calls were in flight on a pod that went, and were repeated.", runCount,
		time.Since(started).Round(time.Second), repeats)

	if inPods() {
		await("the last sandbox to go", func() bool { return len(sandboxes()) == 0 })
	}
	mustRun(kubectl("delete", "namespace", namespace)...)
	if inPods() {
		testBackend()
		mustRun(kubectl("delete", "namespace", sandboxNamespace)...)
	}
}
