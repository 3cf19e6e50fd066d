package main

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

func must(err error) {
	if err != nil {
		log.Fatalf("%v\nWhatever is in the namespace %s is left there.", err, namespace)
	}
}

func run(input string, args ...string) (string, error) {
	var stderr bytes.Buffer
	command := exec.CommandContext(context.Background(), args[0], args[1:]...)
	command.Stdin = strings.NewReader(input)
	command.Stderr = &stderr
	out, err := command.Output()
	if err != nil {
		err = fmt.Errorf("%.300s: %w: %s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(out)), err
}

func mustRun(args ...string) string {
	out, err := run("", args...)
	must(err)
	return out
}

func kubectl(args ...string) []string { return kubectlIn(namespace, args...) }

func kubectlIn(namespace string, args ...string) []string {
	return slices.Concat(strings.Fields(*kubectlCommand), []string{"--namespace", namespace}, args)
}

// await polls, as the cluster is seen only through commands.
func await(what string, holds func() bool) {
	log.Print("Awaiting ", what)
	for deadline := time.Now().Add(20 * time.Minute); !holds(); time.Sleep(time.Second) {
		if time.Now().After(deadline) {
			must(fmt.Errorf("waited in vain for %s", what))
		}
	}
}

func awaitRollouts(names ...string) {
	for _, name := range names {
		mustRun(kubectl("rollout", "status", "--timeout=10m", name)...)
	}
}

func pods(component string) []string {
	return strings.Fields(mustRun(kubectl("get", "pods", "--selector", "app.kubernetes.io/component="+component, "--output", "name")...))
}

// askStage calls a path of the stage, and gives the count that it answers with, if any.
func askStage(path string) int {
	answer := mustRun(kubectl("exec", "stage", "--", "/busybox", "wget", "-qO-", "http://localhost:8080/"+path)...)
	count, _ := strconv.Atoi(answer)
	return count
}
