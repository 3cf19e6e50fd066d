package project

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/source"
	"github.com/greenlight/greenlight/internal/testbed"
)

func TestWhatYAMLWouldMisreadIsRefusedWithItsLine(t *testing.T) {
	for content, cause := range map[string]string{
		"checks:\n  - pytest\n  - ! grep 'print(' till.py": "line 3: YAML takes a ! at the start",
		"checks:\r\n  - !grep x till.py\r\n":               "line 2: YAML takes a ! at the start",
		"checks: [é, ! grep x a]":                          "line 1: YAML takes a ! at the start",
		"setup: &s ! test -e a":                            "line 1: YAML takes a ! at the start",
		"env:\n  FLAG: !important":                         "line 2: YAML takes a ! at the start",
		"not_tests:\n  - !shop/testing":                    "line 2: YAML takes a ! at the start",
		"tests:\n  - *.golden":                             "line 2 has a value that begins with *",
		"checks:\n  - test -z \"$(grep ' #todo' a)\"":      "line 2: YAML takes the rest of the line from #",
		"env:\n  COLOUR: #fff":                             "line 2: YAML takes the value of COLOUR for a comment",
		`checks: ["! grep '\bprint\b' a"]`:                 "line 1: between double quotes",
		"checks:\n  ruff check .\n  pytest":                "line 2: YAML joins these lines",
		"checks:\n  - pytest \\\n    -q":                   "line 2: YAML joins these lines",
		"checks:\n  - echo linting\n   - pytest":           "line 2: the item on the next line is indented further",
		"checks:\n  -pytest":                               "line 2: the command begins with a dash",
		"checks: [ -f built ]":                             "line 1: the command begins with a dash",
		"checks:\n  - \"! grep “print” a\"":                "line 2: \"“print”\" has a curly quote",
		"checks:\n  - pytest –q":                           "line 2: \"–q\" has a curly quote, a long dash",
		"setup: pip install -e\u00A0'.[test]'":             "or a no-break space",
		"checks: true":                                     "line 1: checks is not a switch",
		"image: a\nsetup: no":                              "line 2: setup is not a switch",
		"max_cost: NaN":                                    "line 1: max_cost must be an amount",
		"image: a\n\ncontext_window: 10":                   "line 3: context_window is not valid",
		"services:\n  db: ~":                               "line 2: the service db needs an image",
	} {
		_, err := ParseConfig("greenlight.yaml", content)
		assert.ErrorContains(t, err, cause, content)
	}
}

func TestCommandsThatOnlyLookOddAreKept(t *testing.T) {
	for content, want := range map[string]string{
		`checks: ["! grep x a"]`:                  "! grep x a",
		"checks: |\n  ! grep x a\n  - b":          "! grep x a\n- b",
		"checks: test ! -e a # why":               "test ! -e a",
		"checks: !!str 5":                         "5",
		"checks: [true]":                          "true",
		"checks: 'true'":                          "true",
		"checks:\n  - pytest\n    tests":          "pytest tests",
		"checks:\n  make &&\n  make test\n  -k":   "make && make test -k",
		"checks: >\n  pytest\n  tests":            "pytest tests",
		"checks: grep -q '“' a && echo “done”":    "grep -q '“' a && echo “done”",
		"setup: &same make\nchecks:\n  - *same\n": "make",
	} {
		spec, err := ParseConfig("greenlight.yaml", content)
		require.NoError(t, err, content)
		assert.Equal(t, []string{want}, spec.GetChecks())
	}
}

func TestKnownFailuresAsASwitch(t *testing.T) {
	baseline := []string{"baseline"}
	for value, want := range map[string][]string{
		"true": baseline, "Yes": baseline, "on": baseline, "false": nil, "no": nil, "'true'": {"true"}, "[true, test_a]": {"baseline", "test_a"},
	} {
		spec, err := ParseConfig("greenlight.yaml", "known_failures: "+value)
		require.NoError(t, err)
		assert.Equal(t, want, spec.GetKnownFailures(), value)
	}
	for value, want := range map[string][]string{"true": baseline, "false": nil, `"true"`: {"true"}} {
		defaults := Task{Spec: &pb.RunSpec{Environment: &pb.Environment{}, Limits: &pb.Limits{}, KnownFailures: []string{"other"}}}
		task, err := ParseTask([]byte(`{"known_failures": `+value+`}`), defaults)
		require.NoError(t, err)
		assert.Equal(t, want, task.Spec.GetKnownFailures(), value)
	}
	assert.Equal(t, []string{"baseline", "test_a"}, KnownFailures([]string{"true", "false", "test_a"}))
}

func TestAServiceCanRepeatAnother(t *testing.T) {
	spec, err := ParseConfig("greenlight.yaml", "services:\n  one: &db {image: redis}\n  two: *db")
	require.NoError(t, err)
	assert.Equal(t, "redis", spec.GetEnvironment().GetServices()[1].GetImage())
}

func TestSettingsAreReadOrTheirNameIsRefused(t *testing.T) {
	t.Parallel()
	const settings = "checks: [make test]"
	for _, c := range []struct {
		files   testbed.Files
		refusal string
	}{
		{testbed.Files{"greenlight.yml": settings}, ""},
		{testbed.Files{"greenlight.yml": settings, "greenlight.yaml": "-> greenlight.yml"}, ""},
		{testbed.Files{"greenlight.yaml": settings, ".greenlight.yml": "", ".github/workflows/greenlight.yml": ""}, ""},
		{testbed.Files{"greenlight.yml": "chekcs: a"}, "greenlight.yml: line 1: unknown key"},
		{testbed.Files{"greenlight.yml": settings, "greenlight.yaml": "image: a"}, "both greenlight.yaml and greenlight.yml"},
		{testbed.Files{"greenlight.yaml": "-> gone"}, "a link to a file that is not there"},
		{testbed.Files{".greenlight.yaml": settings}, `".greenlight.yaml" is not read`},
		{testbed.Files{"greenlight.yaml.txt": settings}, `"greenlight.yaml.txt" is not read`},
		{testbed.Files{".github/greenlight.yml": settings}, `".github/greenlight.yml" is not read`},
	} {
		spec := &pb.RunSpec{}
		base, err := testbed.NewRepo(t, c.files).Archive(source.Options{})
		if err == nil {
			err = Complete(spec, base)
		}
		if c.refusal != "" {
			assert.ErrorContains(t, err, c.refusal)
			continue
		}
		require.NoError(t, err)
		assert.Equal(t, []string{"make test"}, spec.GetChecks())
	}
}
