package harness

import (
	"testing"

	"github.com/stretchr/testify/assert"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/testbed"
)

func TestAScriptIsFoundThroughAnyFileThatItsRunnerReads(t *testing.T) {
	const recipe = "test:\n\tsh ci/go.sh\n"
	spec := &pb.RunSpec{Checks: []string{"make test", "npm test"}}
	for name, content := range map[string]string{
		"Makefile":     recipe,
		"makefile":     recipe,
		"GNUmakefile":  recipe,
		"package.json": "\uFEFF" + `{"scripts": {"test": "sh ci/go.sh"}}`,
	} {
		scripts, _ := scriptsOf(testbed.View(t, testbed.Files{name: content, "ci/go.sh": "pytest"}), spec)
		assert.True(t, scripts["ci/go.sh"], name)
	}
}

func TestResolveGivesWhatAPackageScriptRuns(t *testing.T) {
	base := testbed.View(t, testbed.Files{"package.json": `{"scripts": {"test": "jest", "posttest": "eslint ."}}`})
	for check, want := range map[string]string{
		"yarn test --ci": "jest --ci && eslint .",
		"yarn jest --ci": "yarn jest --ci",
		"pytest":         "pytest",
	} {
		assert.Equal(t, want, Resolve(base, &pb.RunSpec{}, check))
	}
}
