package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strings"
	"sync"
)

var sandboxNamespace = namespace + "-sandboxes"

// inPods reports whether the manifests run sandboxes as pods.
var inPods = sync.OnceValue(func() bool {
	return strings.Contains(mustRun(kubectl("kustomize", *manifests)...), "GREENLIGHT_SANDBOX: kubernetes")
})

func sandboxes() []string {
	return strings.Fields(mustRun(kubectlIn(sandboxNamespace, "get", "pods", "--output", "name")...))
}

// testNetwork asks doctor whether the cluster keeps sandboxes in. If not, it applies the setting that goes on regardless, and returns it.
func testNetwork(dir string) (settings []string) {
	// With no endpoint and no key, doctor calls no model, and fails.
	said, _ := run("", kubectl("exec", "deployment/executor", "--",
		"env", "-u", "OPENAI_BASE_URL", "greenlight", "doctor")...)
	switch {
	case strings.Contains(said, "could not reach the canary"):
		log.Print("The cluster keeps sandboxes from the canary.")
		return nil
	case !strings.Contains(said, "no NetworkPolicy is enforced"):
		must(fmt.Errorf("doctor says: %s", said))
	}
	log.Print("The cluster enforces no network policy, and a sandbox was refused for that. Going on with --pod-open-network.")
	settings = []string{"GREENLIGHT_POD_OPEN_NETWORK=true"}
	apply(dir, append(settings, "GREENLIGHT_MODEL=first")...)
	awaitRollouts(deployments...)
	await("the old executor to go", func() bool { return len(pods("executor")) == 1 })
	return settings
}

func fillQuota() {
	mustRun(kubectlIn(sandboxNamespace, "create", "quota", "full", "--hard", "pods=0")...)
	mustRun(kubectlIn(sandboxNamespace, "wait", "quota/full", "--for", "jsonpath={.status.hard.pods}=0")...)
}

// liftQuota first waits until a job has given up its slot for the quota.
func liftQuota() {
	await("a job to be parked by the quota", func() bool {
		return strings.Contains(mustRun(kubectl("logs", "deployment/executor")...), "exceeded quota: full")
	})
	mustRun(kubectlIn(sandboxNamespace, "delete", "quota", "full")...)
}

// testBackend runs the contract suite and the benchmark from this machine, in the namespace that the manifests made for sandboxes.
func testBackend() {
	if !*contract {
		return
	}
	test := exec.CommandContext(context.Background(), "go", "test", "./services/executor/internal/backend", "-vet=off", "-v", "-timeout=30m",
		"-run=Contract/kubernetes", "-bench=PodStart", "-benchtime=10x",
		"-pod-namespace", sandboxNamespace, "-pod-image", *image, "-kubectl", *kubectlCommand)
	test.Stdout, test.Stderr = os.Stdout, os.Stderr
	must(test.Run())
}
