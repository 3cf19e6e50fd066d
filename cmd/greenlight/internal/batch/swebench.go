package batch

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/greenlight/greenlight/internal/project"
	"github.com/greenlight/greenlight/internal/runs"
)

// compiles stands in for a detected check, which would be a large project's whole suite. The tests that count are hidden.
func compiles(base string) string {
	if !commitID.MatchString(base) { // a sandbox may not know a tag or a branch by its name
		base = "HEAD^"
	}
	return "git diff -z --name-only --diff-filter=d " + base + " -- '*.py' | xargs -0 -r python -m py_compile"
}

var commitID = regexp.MustCompile(`^[0-9a-f]{7,64}$`)

var onGitHub = regexp.MustCompile(`^\w[\w-]*/[\w.-]+$`)

// readInstance takes five fields of a SWE-bench instance. The others, which hold its answers, go no further.
func readInstance(fields map[string]any, defaults project.Task) (*Task, error) {
	taken := map[string]string{}
	for _, name := range []string{"instance_id", "problem_statement", "repo", "base_commit", "image"} {
		text, _ := fields[name].(string)
		taken[name] = strings.TrimSpace(text)
		if taken[name] == "" && name != "image" {
			return nil, fmt.Errorf("a SWE-bench instance needs %s, as text", name)
		}
	}
	id := taken["instance_id"]
	repo := taken["repo"]
	spec := proto.CloneOf(defaults.Spec)
	if onGitHub.MatchString(repo) {
		repo = "https://github.com/" + repo + ".git"
	}
	environment := spec.GetEnvironment()
	if taken["image"] != "" || runs.ImageName(environment) == "" {
		published := "swebench/sweb.eval.x86_64." + strings.ReplaceAll(strings.ToLower(id), "__", "_1776_") + ":latest"
		environment.Image = cmp.Or(taken["image"], published)
		environment.Dockerfile = ""
	}
	// The project is installed from there, so elsewhere its tests would import the image's copy.
	environment.Workspace = cmp.Or(environment.GetWorkspace(), "/testbed")
	spec.Task = taken["problem_statement"]
	if len(spec.GetChecks()) == 0 {
		spec.Checks = []string{compiles(taken["base_commit"])}
	}
	task := project.Task{ID: id, Repo: cmp.Or(defaults.Repo, repo), Ref: taken["base_commit"], Spec: spec}
	return &Task{Task: task, Content: digest(taken), Instance: true}, nil
}

// A Prediction is one line of the file that SWE-bench scores.
type Prediction struct {
	Instance string `json:"instance_id"`
	Model    string `json:"model_name_or_path"`
	Patch    string `json:"model_patch"`
}
