package project

import (
	"strings"

	"go.yaml.in/yaml/v3"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
)

// Write gives a commented greenlight.yaml for a spec's image, setup and checks.
func Write(spec *pb.RunSpec) string {
	var out strings.Builder
	section := func(comment, key string, value any, given bool, example string) {
		out.WriteString("# " + comment + "\n")
		if given {
			encoder := yaml.NewEncoder(&out)
			encoder.SetIndent(2)
			_ = encoder.Encode(map[string]any{key: value}) // strings always encode
			_ = encoder.Close()
		} else {
			out.WriteString("# " + key + ": " + example + "\n")
		}
		out.WriteString("\n")
	}
	environment := spec.GetEnvironment()
	if file := spec.GetDevContainer(); file != nil && file.GetUnused() == "" {
		out.WriteString("# The image, setup and variables come from " + prose.Line(file.GetPath()) + ". An image here would replace it.\n\n")
	}
	if environment.GetDockerfile() != "" {
		section("Builds the container in which commands run.", "dockerfile", environment.GetDockerfile(), true, "")
	} else {
		section("The container in which commands run. Or build one, with `dockerfile: PATH`.",
			"image", environment.GetImage(), environment.GetImage() != "", "debian:stable-slim")
	}
	section("Installs dependencies, and is cached. Only this may reach the network.",
		"setup", environment.GetSetup(), environment.GetSetup() != "", "make deps")
	section("Each must pass in a clean sandbox. They run in order, so put fast ones first. With none, results are unverified.",
		"checks", spec.GetChecks(), len(spec.GetChecks()) > 0, "[make test]")
	if uncovered := Uncovered(spec.GetDetection()); len(uncovered) > 0 {
		out.WriteString("# No check above reaches these. Add one, or a change there passes untested:\n")
		for _, line := range uncovered {
			out.WriteString("#   " + prose.Line(line) + "\n")
		}
		out.WriteString("\n")
	}
	section("Variables for every command. They are stored with each run, so put no secret here.",
		"env", environment.GetEnv(), len(environment.GetEnv()) > 0, "{TZ: UTC}")
	section("The folder in which setup and the checks run.",
		"workdir", environment.GetWorkdir(), environment.GetWorkdir() != "", "services/api")
	section("Where the repository is in the container.",
		"workspace", environment.GetWorkspace(), environment.GetWorkspace() != "", "/workspace")
	section("Containers on localhost, started afresh for each check.",
		"services", nil, false, `{db: {image: "postgres:17", env: {POSTGRES_PASSWORD: test}}}`)
	out.WriteString("# Also: model, planner_model, executor_model, reviewer_model, reasoning_effort, context_window,\n" +
		"# known_failures, tests, not_tests, require_proof, proof_time, check_timeout, command_timeout,\n" +
		"# max_plans, max_model_calls, max_tokens, max_cost, max_time.\n")
	return out.String()
}
