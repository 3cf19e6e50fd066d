package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/greenlight/greenlight/internal/testbed"
)

func must(err error) {
	if err != nil {
		log.Fatalf("%v\nWhatever is in the namespace %s is left there.", err, namespace)
	}
}

func run(input string, args ...string) (string, error) {
	var said bytes.Buffer
	command := exec.CommandContext(context.Background(), args[0], args[1:]...)
	command.Stdin, command.Stderr = strings.NewReader(input), &said
	out, err := command.Output()
	if err != nil {
		err = fmt.Errorf("%.300s: %w: %s", strings.Join(args, " "), err, &said)
	}
	return strings.TrimSpace(string(out)), err
}

func do(args ...string) string {
	out, err := run("", args...)
	must(err)
	return out
}

func kubectl(args ...string) []string {
	return slices.Concat(strings.Fields(*kubectlCommand), []string{"--namespace", namespace}, args)
}

// await polls, as the cluster is seen only through commands.
func await(what string, holds func() bool) {
	log.Print("Awaiting ", what)
	for deadline := time.Now().Add(10 * time.Minute); !holds(); time.Sleep(time.Second) {
		if time.Now().After(deadline) {
			must(fmt.Errorf("waited in vain for %s", what))
		}
	}
}

// loadImages builds the stage's image, and gives both to the cluster.
func loadImages(dir string) {
	for name, source := range map[string][]string{
		"stage":   {"./tests/k8s"},
		"grpcurl": {"-C", "tools", "github.com/fullstorydev/grpcurl/cmd/grpcurl"},
	} {
		last := len(source) - 1
		do(slices.Concat([]string{"env", "CGO_ENABLED=0", "GOOS=linux", "GOWORK=" + map[string]string{"grpcurl": "off"}[name], "go", "build"},
			source[:last], []string{"-trimpath", "-o", filepath.Join(dir, name), source[last]})...)
	}
	_, err := run(fmt.Sprintf("FROM %s\nCOPY --from=%s /bin/busybox /\nCOPY stage grpcurl /usr/local/bin/\n"+
		"ENTRYPOINT [\"stage\", \"-stage\"]\n", *image, testbed.BareImage),
		"docker", "build", "--tag", *image+"-stage", "--file", "-", dir)
	must(err)
	for _, name := range []string{*image, *image + "-stage"} {
		do("sh", "-c", *load+` "$1"`, "sh", name)
	}
}

// apply lays over the manifests only what a test must: its namespace, its image, its model, and requests that fit any node.
func apply(dir, model string) {
	overlay, err := filepath.Abs(*manifests)
	must(err)
	dir, err = filepath.EvalSymlinks(dir)
	must(err)
	relative, err := filepath.Rel(dir, overlay)
	must(err)
	must(os.WriteFile(filepath.Join(dir, "kustomization.yaml"), fmt.Appendf(nil, `namespace: %s
resources: [%q]
configMapGenerator:
  - {name: settings, namespace: greenlight, behavior: merge, literals: ["OPENAI_BASE_URL=http://stage:8080/v1", GREENLIGHT_MODEL=%s]}
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/image, value: %q}
  - target: {kind: Deployment, name: executor}
    patch: |
      - {op: replace, path: /spec/template/spec/initContainers/0/resources/requests, value: {cpu: 50m, memory: 256Mi}}
`, namespace, relative, model, *image), 0o600))
	do(kubectl("apply", "--kustomize", dir)...)
}

func createSecret(name string, values map[string]string) {
	args := kubectl("create", "secret", "generic", name)
	for key, value := range values {
		args = append(args, "--from-literal="+key+"="+value)
	}
	do(args...)
}

func password() string { return "x" + rand.Text() }

func awaitRollouts(names ...string) {
	for _, name := range names {
		do(kubectl("rollout", "status", "--timeout=10m", name)...)
	}
}

func pods(component string) []string {
	return strings.Fields(do(kubectl("get", "pods", "--selector", "app.kubernetes.io/component="+component, "--output", "name")...))
}

// stageSays reads one of the stage's counts.
func stageSays(path string) int {
	n, _ := strconv.Atoi(do(kubectl("exec", "stage", "--", "/busybox", "wget", "-qO-", "http://localhost:8080/"+path)...))
	return n
}

// call makes a call with grpcurl, from inside the cluster, until a gateway answers.
func call(method string, request, response proto.Message) {
	data, _ := protojson.Marshal(request)
	for tries := 0; ; tries++ {
		out, err := run("", kubectl("exec", "stage", "--", "grpcurl", "-plaintext", "-max-time", "30", "-H", "authorization: Bearer "+token,
			"-d", string(data), "gateway:7433", "greenlight.v1.RunService/"+method)...)
		if err == nil || tries == 10 {
			must(cmp.Or(err, protojson.Unmarshal([]byte(out), response)))
			return
		}
		log.Print("Trying again: ", method)
		time.Sleep(time.Second)
	}
}
