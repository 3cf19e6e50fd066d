package project_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/greenlight/greenlight/internal/project"
)

func TestACommandThatYAMLMakesTheArgumentsOfAnotherIsRefused(t *testing.T) {
	for _, content := range []string{
		"checks: >\n  echo testing\n  pytest -q\n",
		"checks:\n  - >-\n    set -e\n    pytest -q\n",
		"checks:\n  - cd app && source venv/bin/activate\n    pytest -q\n",
	} {
		_, err := project.ParseConfig("greenlight.yaml", content)
		assert.ErrorContains(t, err, "YAML joins these lines", content)
	}
}

func TestSettingsThatMeanWhatTheySayAreTaken(t *testing.T) {
	for _, content := range []string{
		"setup: true\n",
		"reasoning_effort: off\n",
		"checks: >\n  pytest -q\n  tests/unit\nimage: python\n",
		"checks: >\n  echo testing &&\n  pytest -q\n",
		"checks: >\n  echo testing\n  && pytest -q\n",
		"checks: >\n  echo testing\n\n  pytest -q\n",
		"checks: >\n  pytest -q && echo 'all\n  is well'\n",
		"checks:\n  - >\n    echo testing\n  - pytest -q\n",
	} {
		_, err := project.ParseConfig("greenlight.yaml", content)
		assert.NoError(t, err, content)
	}
}
