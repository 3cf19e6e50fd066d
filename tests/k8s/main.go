// Command k8s takes 20 runs through a real cluster while its pods are scaled, deleted and rolled.
// Run it with `make test-k8s`. It works in a new namespace of the current kubeconfig.
package main

import (
	"cmp"
	"crypto/rand"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strconv"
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

	namespace, token = "greenlight-test-" + strings.ToLower(rand.Text()[:6]), password()
	deployments      = []string{"deployment/gateway", "deployment/planner", "deployment/executor", "deployment/verifier"}
)

const runCount = 20

func main() {
	flag.Parse()
	if *isStage {
		log.Fatal(stage())
	}
	dir, err := filepath.Abs(filepath.Join("bin", namespace))
	must(cmp.Or(err, os.MkdirAll(dir, 0o700)))
	defer os.RemoveAll(dir)
	loadImages(dir)
	install(dir)
	var settings []string
	if inPods() {
		settings = testNetwork(dir)
		fillQuota()
	}

	started := time.Now()
	for n := range runCount {
		call("CreateRun", &pb.CreateRunRequest{
			Spec:           &pb.RunSpec{Task: "Write the log"},
			IdempotencyKey: fmt.Sprint(n),
			Source:         &pb.CreateRunRequest_Remote{Remote: &pb.Remote{Url: "http://stage:8080/.git"}},
		}, new(pb.CreateRunResponse))
	}
	if inPods() {
		liftQuota()
	}
	approve(pb.RunState_RUN_STATE_AWAITING_PLAN_APPROVAL)
	interrupted := disturb(dir, settings)
	stageSays("release")
	approve(pb.RunState_RUN_STATE_AWAITING_DIFF_APPROVAL)

	for _, run := range awaitAll(pb.RunState_RUN_STATE_SUCCEEDED) {
		files := run.GetDiff().GetFiles()
		if len(files) != 1 || files[0].GetAdded() != 2 || run.GetVerdict().GetOutcome() != pb.Outcome_OUTCOME_PASSED ||
			run.GetUsage().GetModelCalls() != callsPerRun {
			must(fmt.Errorf("run %s differs from an undisturbed one: %v", run.GetId(), run))
		}
	}
	repeats := stageSays("calls") - runCount*callsPerRun
	restarts := do(kubectl("get", "pods", "--output", "jsonpath={..restartCount}")...)
	if strings.Trim(restarts, "0 ") != "" || repeats > interrupted {
		must(fmt.Errorf("the containers' restarts are %s, and %d model calls were repeated where up to %d were interrupted", restarts, repeats,
			interrupted))
	}
	log.Printf("All %d runs succeeded, in %s. %d model calls were in flight on a pod that went, and were repeated.", runCount,
		time.Since(started).Round(time.Second), repeats)
	if inPods() {
		await("the last sandbox to go", func() bool { return len(sandboxes()) == 0 })
	}
	do(kubectl("delete", "namespace", namespace)...)
	if inPods() {
		testBackend()
		do(kubectl("delete", "namespace", sandboxNamespace)...)
	}
}

// restrictedStage lets the stage into a namespace of any Pod Security level.
const restrictedStage = `{"spec": {"containers": [{"name": "stage", "securityContext": {"runAsNonRoot": true,
	"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}, "seccompProfile": {"type": "RuntimeDefault"}}}]}}`

// install leaves out the model's key at first.
func install(dir string) {
	apply(dir, "GREENLIGHT_MODEL=first")
	createSecret("nats", map[string]string{
		"route":    password(),
		"gateway":  password(),
		"planner":  password(),
		"executor": password(),
		"verifier": password(),
	})
	createSecret("gateway", map[string]string{"token": token})
	sandboxImage := ""
	if inPods() {
		sandboxImage = *image + "-bare"
	}
	await("the stage", func() bool {
		// a new namespace has no account for a moment
		_, err := run("", kubectl("run", "stage", "--image", *image+"-stage", "--port=8080", "--env", "SANDBOX_IMAGE="+sandboxImage,
			"--override-type=strategic", "--overrides", restrictedStage)...)
		return err == nil
	})
	do(kubectl("expose", "pod/stage")...)
	logs := func() string {
		out, _ := run("", kubectl("logs", "deployment/planner")...)
		return out
	}
	await("the planner to miss its key", func() bool { return strings.Contains(logs(), "/secrets/key: no such file") })
	awaitRollouts("deployment/gateway")
	said := logs()
	ready := do(kubectl("get", "deployment/planner", "--output", "jsonpath={.status.readyReplicas}")...)
	if strings.Count(said, "ERROR") != 1 || ready != "" {
		must(fmt.Errorf("with no key, %q planners are ready, and the log is:\n%s", ready, said))
	}
	createSecret("model", map[string]string{"key": password()})
	awaitRollouts(deployments...)
	do(kubectl("wait", "--for=condition=Ready", "--timeout=10m", "pod/stage")...)
}

// disturb works on pods while every slot holds a run that is half done. It returns how many model calls it may have cut off.
func disturb(dir string, settings []string) (interrupted int) {
	slots, err := strconv.Atoi(do(kubectl("exec", "deployment/executor", "--container", "greenlight", "--", "printenv",
		"GREENLIGHT_SLOTS")...))
	must(err)
	step := func(executors, lost int, what string, act func()) {
		log.Print(what)
		act()
		awaitRollouts(append(deployments, "statefulset/nats")...)
		await(fmt.Sprint(executors*slots, " busy slots"), func() bool {
			return len(pods("executor")) == executors && stageSays("held") == executors*slots
		})
		if inPods() {
			await("no sandbox but theirs", func() bool { return len(sandboxes()) == executors*slots })
		}
		interrupted += lost * slots
	}
	scale := func(n string) func() {
		return func() { do(kubectl("scale", "deployment/executor", "--replicas", n)...) }
	}
	step(1, 0, "One executor", scale("1"))
	step(3, 0, "Scaling to three", scale("3"))
	step(3, 1, "Deleting an executor", func() { do(kubectl("delete", pods("executor")[0])...) })
	step(3, 1, "Killing an executor", killExecutor)
	step(3, 0, "Deleting a gateway", func() { do(kubectl("delete", pods("gateway")[0])...) })
	step(3, 3, "Changing a setting, which rolls every service", func() { apply(dir, append(settings, "GREENLIGHT_MODEL=second")...) })
	step(3, 3, "Rolling NATS", func() { do(kubectl("rollout", "restart", "statefulset/nats")...) })
	step(1, 2, "Scaling to one", scale("1"))
	if inPods() { // its job finds out at the next command, so no model call is lost
		log.Print("Deleting a sandbox")
		do(kubectlIn(sandboxNamespace, "delete", sandboxes()[0])...)
	}
	return interrupted
}

// killExecutor returns when the kubelet has started it again.
func killExecutor() {
	victim := pods("executor")[0]
	const kill = `for process in /proc/[0-9]*; do [ "$(cat $process/comm)" != greenlight ] || kill -KILL ${process#/proc/}; done`
	_, _ = run("", kubectl("exec", victim, "--container", "greenlight", "--", "sh", "-c", kill)...) // which ends this shell too
	do(kubectl("wait", victim, "--timeout=2m", "--for", "jsonpath={.status.containerStatuses[0].restartCount}=1")...)
}

// awaitAll returns the runs, in full, once all are in a state.
func awaitAll(state pb.RunState) (all []*pb.Run) {
	var page pb.ListRunsResponse
	await("every run to be "+state.String(), func() bool {
		call("ListRuns", &pb.ListRunsRequest{}, &page)
		there := 0
		for _, run := range page.GetRuns() {
			if run.GetCause() != pb.Cause_CAUSE_UNSPECIFIED {
				must(fmt.Errorf("run %s has stopped: %s", run.GetId(), run.GetReason()))
			} else if run.GetState() == state {
				there++
			}
		}
		return there == runCount
	})
	for _, run := range page.GetRuns() {
		var whole pb.GetRunResponse
		call("GetRun", &pb.GetRunRequest{RunId: run.GetId()}, &whole)
		all = append(all, whole.GetRun())
	}
	return all
}

func approve(state pb.RunState) {
	for _, run := range awaitAll(state) {
		call("Approve", &pb.ApproveRequest{RunId: run.GetId(), ApprovalId: run.GetApproval().GetId()}, new(pb.ApproveResponse))
	}
}
