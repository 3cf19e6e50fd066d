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
	"regexp"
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

// loadImages builds the stage's image and two for sandboxes, and gives them to the cluster with Greenlight's.
func loadImages(dir string) {
	do("env", "CGO_ENABLED=0", "GOOS=linux", "go", "build", "-trimpath", "-o", filepath.Join(dir, "stage"), "./tests/k8s")
	do("env", "CGO_ENABLED=0", "GOOS=linux", "GOWORK=off", "go", "build", "-C", "tools", "-trimpath", "-o", filepath.Join(dir, "grpcurl"),
		"github.com/fullstorydev/grpcurl/cmd/grpcurl")
	for suffix, dockerfile := range map[string]string{
		"-stage": fmt.Sprintf("FROM %s\nCOPY --from=%s /bin/busybox /\nCOPY stage grpcurl /usr/local/bin/\nENTRYPOINT [\"stage\", \"-stage\"]\n",
			*image, testbed.BareImage),
		"-bare": "FROM " + testbed.BareImage + "\n",
		"-user": "FROM " + testbed.BareImage + "\nUSER 1001\n",
	} {
		_, err := run(dockerfile, "docker", "build", "--tag", *image+suffix, "--file", "-", dir)
		must(err)
	}
	for _, suffix := range []string{"", "-stage", "-bare", "-user"} {
		do("sh", "-c", *load+` "$1"`, "sh", *image+suffix)
	}
}

// testOverlay has only what a test must change: its image, its model, requests that fit any node, and an executor that can be killed.
const testOverlay = `resources: [%q]
images: [{name: greenlight, newName: %q, newTag: %q}]
configMapGenerator:
  - name: settings
    namespace: greenlight
    behavior: merge
    literals: ["OPENAI_BASE_URL=http://stage:8080/v1", GREENLIGHT_POD_REQUESTS=cpu=10m, %s]
patches:
  - target: {kind: Deployment, name: executor}
    patch: |
      - {op: add, path: /spec/template/spec/shareProcessNamespace, value: true}
`

const smallEngine = `      - {op: replace, path: /spec/template/spec/initContainers/0/resources/requests, value: {cpu: 50m, memory: 256Mi}}
`

// ownNamespace matches each name of a namespace in what kustomize prints.
var ownNamespace = regexp.MustCompile(`(?m)(namespace: |NAMESPACE: |/enforce: \w+\n  name: )greenlight(-sandboxes)?$`)

// apply installs the manifests in the test's namespaces, with some settings as NAME=value.
func apply(dir string, settings ...string) {
	overlay, err := filepath.Abs(*manifests)
	must(err)
	dir, err = filepath.EvalSymlinks(dir)
	must(err)
	relative, err := filepath.Rel(dir, overlay)
	must(err)
	tag := strings.LastIndex(*image, ":")
	kustomization := fmt.Sprintf(testOverlay, relative, (*image)[:tag], (*image)[tag+1:], strings.Join(settings, ", "))
	if !inPods() {
		kustomization += smallEngine
	}
	must(os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte(kustomization), 0o600))
	rendered := ownNamespace.ReplaceAllString(do(kubectl("kustomize", dir)...), "${1}"+namespace+"${2}")
	_, err = run(rendered, append(strings.Fields(*kubectlCommand), "apply", "--filename", "-")...)
	must(err)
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
