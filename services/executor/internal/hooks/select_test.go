package hooks

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestASelectionHoldsOnlyPlainNames(t *testing.T) {
	for want, tests := range map[string][]string{
		"GREENLIGHT_GO_TESTS=TestA|TestB":          {"example.com/a.TestA/x y", "example.com/a.TestA/z", "example.com/a.TestB"},
		"GREENLIGHT_PYTHON_TESTS=test_a test_b":    {"tests.test_x.test_a[$(id)]", "test_x.Case.test_b"},
		"GREENLIGHT_NODE_TESTS=adds ..id. .twice.": {"a.test.js > sums > adds $(id) 'twice'"},
	} {
		assert.Contains(t, Select("test", tests, false), want)
	}
	assert.Contains(t, Select("mvn test", []string{"shop.CartTest.adds"}, false),
		"MAVEN_OPTS=$MAVEN_OPTS -Dtest=CartTest -Dsurefire.failIfNoSpecifiedTests=false -DfailIfNoTests=false")
}
