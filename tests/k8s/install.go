package main

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// install leaves out the model's key at first, to see that a worker says so once and waits for it.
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
	startStage()
	checkPlannerWaitsForKey()
	createSecret("model", map[string]string{"key": password()})
	awaitRollouts(deployments...)
	mustRun(kubectl("wait", "--for=condition=Ready", "--timeout=10m", "pod/stage")...)
}

// restrictedStage lets the stage into a namespace of any Pod Security level.
const restrictedStage = `{"spec": {"containers": [{"name": "stage", "securityContext": {"runAsNonRoot": true,
	"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}, "seccompProfile": {"type": "RuntimeDefault"}}}]}}`

func startStage() {
	sandboxImage := ""
	if inPods() {
		sandboxImage = *image + "-bare"
	}
	// A new namespace has no service account for a moment, and refuses pods until it has.
	await("the stage", func() bool {
		_, err := run("", kubectl("run", "stage", "--image", *image+"-stage", "--port=8080", "--env", "SANDBOX_IMAGE="+sandboxImage,
			"--override-type=strategic", "--overrides", restrictedStage)...)
		return err == nil
	})
	mustRun(kubectl("expose", "pod/stage")...)
}

func checkPlannerWaitsForKey() {
	logs := func() string {
		out, _ := run("", kubectl("logs", "deployment/planner")...)
		return out
	}
	await("the planner to miss its key", func() bool { return strings.Contains(logs(), "/secrets/key: no such file") })
	awaitRollouts("deployment/gateway")
	logged := logs()
	ready := mustRun(kubectl("get", "deployment/planner", "--output", "jsonpath={.status.readyReplicas}")...)
	if strings.Count(logged, "ERROR") != 1 || ready != "" {
		must(fmt.Errorf("with no key, %q planners are ready, and the log is:\n%s", ready, logged))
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
	colon := strings.LastIndex(*image, ":")
	name, tag := (*image)[:colon], (*image)[colon+1:]
	kustomization := fmt.Sprintf(testOverlay, relative, name, tag, strings.Join(settings, ", "))
	if !inPods() {
		kustomization += smallEngine
	}
	must(os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte(kustomization), 0o600))
	rendered := mustRun(kubectl("kustomize", dir)...)
	rendered = ownNamespace.ReplaceAllString(rendered, "${1}"+namespace+"${2}")
	_, err = run(rendered, append(strings.Fields(*kubectlCommand), "apply", "--filename", "-")...)
	must(err)
}

func createSecret(name string, values map[string]string) {
	args := kubectl("create", "secret", "generic", name)
	for key, value := range values {
		args = append(args, "--from-literal="+key+"="+value)
	}
	mustRun(args...)
}

// password begins with a letter, as NATS could otherwise read it as a number.
func password() string { return "x" + rand.Text() }
