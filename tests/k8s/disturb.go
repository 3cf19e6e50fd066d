package main

import (
	"fmt"
	"log"
	"strconv"
)

// disturb works on pods while every slot holds a run that is half done. It returns how many model calls it may have cut off.
func disturb(dir string, settings []string) (interrupted int) {
	slots, err := strconv.Atoi(mustRun(kubectl("exec", "deployment/executor", "--container", "greenlight", "--", "printenv",
		"GREENLIGHT_SLOTS")...))
	must(err)
	step := func(executors, lost int, what string, act func()) {
		log.Print(what)
		act()
		awaitRollouts(append(deployments, "statefulset/nats")...)
		await(fmt.Sprint(executors*slots, " busy slots"), func() bool {
			return len(pods("executor")) == executors && askStage("held") == executors*slots
		})
		if inPods() {
			await("no sandbox but theirs", func() bool { return len(sandboxes()) == executors*slots })
		}
		interrupted += lost * slots
	}
	scale := func(n string) func() {
		return func() { mustRun(kubectl("scale", "deployment/executor", "--replicas", n)...) }
	}
	step(1, 0, "One executor", scale("1"))
	step(3, 0, "Scaling to three", scale("3"))
	step(3, 1, "Deleting an executor", func() { mustRun(kubectl("delete", pods("executor")[0])...) })
	step(3, 1, "Killing an executor", killExecutor)
	step(3, 0, "Deleting a gateway", func() { mustRun(kubectl("delete", pods("gateway")[0])...) })
	step(3, 3, "Changing a setting, which rolls every service", func() { apply(dir, append(settings, "GREENLIGHT_MODEL=second")...) })
	step(3, 3, "Rolling NATS", func() { mustRun(kubectl("rollout", "restart", "statefulset/nats")...) })
	step(1, 2, "Scaling to one", scale("1"))
	if inPods() { // its job finds out at the next command, so no model call is lost
		log.Print("Deleting a sandbox")
		mustRun(kubectlIn(sandboxNamespace, "delete", sandboxes()[0])...)
	}
	return interrupted
}

// killExecutor returns when the kubelet has started it again.
func killExecutor() {
	victim := pods("executor")[0]
	const kill = `for process in /proc/[0-9]*; do [ "$(cat $process/comm)" != greenlight ] || kill -KILL ${process#/proc/}; done`
	_, _ = run("", kubectl("exec", victim, "--container", "greenlight", "--", "sh", "-c", kill)...) // which ends this shell too
	mustRun(kubectl("wait", victim, "--timeout=2m", "--for", "jsonpath={.status.containerStatuses[0].restartCount}=1")...)
}
