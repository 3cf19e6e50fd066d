package project

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

func TestConfigAsPeopleSaveIt(t *testing.T) {
	const clean = "image: python:3.13\nchecks:\n  - pytest -q\nmax_time: 1h\n"
	want, err := ParseConfig("greenlight.yaml", clean)
	require.NoError(t, err)
	require.Equal(t, []string{"pytest -q"}, want.GetChecks())
	for _, saved := range []string{
		"\uFEFF" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", "  \n"), "---\n# mine\n" + clean + "\n\n",
		"image: ' python:3.13 '\ncheck: pytest -q\nmax-time: 60m\nsetup:",
	} {
		got, err := ParseConfig("greenlight.yaml", saved)
		require.NoError(t, err, "%q", saved)
		require.True(t, proto.Equal(want, got), "%q gives %v", saved, got)
	}
}

func TestConfigErrorsNameTheCause(t *testing.T) {
	for content, cause := range map[string]string{
		"image: a\nimgae: b": `line 2: unknown key "imgae"; did you mean image?`, "image: a\nimage: b": "line 2: image is given twice",
		"image:python": "with a space after the colon", "checks:\n\t- a": "not tabs", "# \xfcber\nimage: a": "not UTF-8",
		"max_time: 10": "with its unit", "max_plans: -1": "above 0", "checks:\n  - echo a: b": "put it in quotes",
		"sandbox: local": "a repository cannot set sandbox", "allow-host: x": "a repository cannot set allow-host",
		"```yaml\nimage: a\n```":   "line 1 is a Markdown fence",
		"image:\u00A0a":            "line 1 has a no-break space",
		"checks:\n\u00A0 - a":      "line 2 has a no-break space",
		strings.Repeat("#", 1<<20): "over the limit",
	} {
		_, err := ParseConfig("greenlight.yaml", content)
		assert.ErrorContains(t, err, cause)
	}
}

func TestRequireProofIsASwitch(t *testing.T) {
	for value, want := range map[string]bool{"true": true, "Yes": true, "y": true, "'true'": true, "false": false, "off": false} {
		spec, err := ParseConfig("greenlight.yaml", "require_proof: "+value)
		require.NoError(t, err, value)
		assert.Equal(t, want, spec.GetRequireProof(), value)
	}
	for _, value := range []string{"always", "''", "[true]"} {
		_, err := ParseConfig("greenlight.yaml", "require_proof: "+value)
		assert.ErrorContains(t, err, "line 1: require_proof must be true or false", value)
	}

	defaults := Task{Spec: &pb.RunSpec{Environment: &pb.Environment{}, Limits: &pb.Limits{}}}
	task, err := ParseTask([]byte(`{"require_proof": true}`), defaults)
	require.NoError(t, err)
	assert.True(t, task.Spec.GetRequireProof())
}

func TestEveryKeyTakesAValue(t *testing.T) {
	const content = `
image: a
dockerfile: b
setup: make
workdir: api
workspace: /app
env: {TZ: UTC}
services: {db: "postgres:17"}
checks: [make test]
known_failures: true
tests: [qa]
not_tests: [shop/testing]
model: m
planner_model: m
executor_model: m
reviewer_model: m
reasoning_effort: high
context_window: 32000
max_plans: 2
max_model_calls: 10
max_tokens: 100_000
max_cost: 2.50
max_time: 1h
command_timeout: 1m
check_timeout: 2m
proof_time: 0
require_proof: true
`
	spec, err := ParseConfig("greenlight.yaml", content)
	require.NoError(t, err)
	for key := range setters(spec) {
		assert.Contains(t, content, "\n"+key+": ")
	}
}
