package tests

import (
	"maps"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// answerProject has a test that wants its answer to be 42.
func answerProject(dir, answer string) files {
	return files{
		dir + "package.json":   `{"name": "in-` + dir + `", "scripts": {"test": "node --test answer.test.js"}}`,
		dir + "answer.js":      answerIs(answer),
		dir + "answer.test.js": "require('node:test')('answer', () => require('node:assert').equal(require('./answer.js'), 42))\n",
	}
}

func answerIs(answer string) string { return "module.exports = " + answer + "\n" }

func together(parts ...files) files {
	all := files{}
	for _, part := range parts {
		maps.Copy(all, part)
	}
	return all
}

// workspaceOf lists the members of an npm workspace with no script of its own.
func workspaceOf(members string) files {
	return files{"package.json": `{"workspaces": ["` + members + `"]}`}
}

func changing(path, content string) script { return doing([]string{path}, write(path, content)) }

func TestAChangeThatBreaksAFurtherProjectFails(t *testing.T) {
	w := newWorld(t, together(answerProject("", "42"), answerProject("sdk/", "42")), changing("sdk/answer.js", answerIs("41")))
	run := w.json(3, "run", "Tidy up", "--yes", "--max-plans", "1")
	assert.Equal(t, pb.Outcome_OUTCOME_FAILED, run.GetVerdict().GetOutcome())
	assert.Contains(t, run.GetVerdict().GetSummary(), "`cd sdk && npm test`: 1 test failed")
}

func TestAProjectWithNoCheckIsNamedAndIsARisk(t *testing.T) {
	w := newWorld(t, together(answerProject("", "42"), files{"site/Gemfile": ""}), changing("site/app.rb", "puts 1\n"))
	w.cli("run", "Add an app", "--yes").exits(3).says("no check the Ruby project in site", "no detected check reaches: site/app.rb")
}

func TestARedProjectThatStandsAloneHoldsUpNoOtherWork(t *testing.T) {
	w := newWorld(t, together(answerProject("old/", "0"), answerProject("sdk/", "41")), changing("sdk/answer.js", answerIs("42")))
	run := w.json(0, "run", "Correct the answer", "--yes")
	assert.Contains(t, run.GetVerdict().GetSummary(), "`cd old && npm test` fails as it did before")

	evidence := filepath.Join(t.TempDir(), "evidence.json")
	w.cli("evidence", run.GetId(), "-o", evidence).exits(0)
	w.cli("recheck", evidence, "--sandbox", "local").exits(0)
}

func TestARedMemberOfTheWorkspaceNeedsAPerson(t *testing.T) {
	project := together(workspaceOf("*"), answerProject("old/", "0"), answerProject("sdk/", "41"))
	run := newWorld(t, project, changing("sdk/answer.js", answerIs("42"))).json(3, "run", "Correct the answer", "--yes")
	require.Equal(t, pb.Outcome_OUTCOME_PASSED, run.GetVerdict().GetOutcome())
	require.Len(t, run.GetVerdict().GetRisks(), 1)
	assert.Contains(t, run.GetVerdict().GetRisks()[0], "`cd old && npm test` fails as it did before")
}

func TestARedProjectCountsOnceItIsTouched(t *testing.T) {
	w := newWorld(t, together(answerProject("", "42"), answerProject("old/", "0")), changing("old/answer.js", answerIs("1")))
	run := w.json(3, "run", "Correct the answer", "--yes", "--max-plans", "1")
	assert.Equal(t, pb.Outcome_OUTCOME_FAILED, run.GetVerdict().GetOutcome())
}
