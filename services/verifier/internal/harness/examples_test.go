package harness

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const documented = `"""
>>> RATE
7
"""
RATE = 7

class Cart:
    def total(
        self, items: dict[str, int],
    ) -> int:  # in cents
        r'''Adds up.

        >>> Cart().total({})
        0
        '''
        return sum(items) - 1

def total(): return 1
`

func TestOldExamplesArePutBackIntoNewCode(t *testing.T) {
	fixed := strings.Replace(documented, " - 1", "", 1)
	for old, altered := range map[string]string{
		"        0\n":      "        -1\n",
		"RATE\n7":          "RATE\n8",
		"total({})":        "total({})  # doctest: +SKIP",
		">>> Cart().total": ">>> print(0)\n        0\n        >>> Cart().total",
		"r'''Adds up.\n\n        >>> Cart().total({})\n        0\n        '''\n        ": "",
	} {
		assert.Contains(t, fixed, old)
		assert.Equal(t, fixed, pythonDocs.restore(documented, strings.Replace(fixed, old, altered, 1)), altered)
	}
}

func TestDocumentationThatKeepsItsExamplesStays(t *testing.T) {
	for old, altered := range map[string]string{"Adds up.": "Sums.", "class Cart:": "class Basket:", "return 1": `"""New."""`} {
		now := strings.Replace(documented, old, altered, 1)
		assert.Equal(t, now, pythonDocs.restore(documented, now))
	}
}

func TestRustExamplesArePutBackOnTheirItem(t *testing.T) {
	const old = "//! ```\n//! assert!(A);\n//! ```\n\nimpl Cart {\n    /// ```\n    /// assert!(B);\n    /// ```\n    #[inline]\n" +
		"    pub fn total() {}\n}\n"
	fixed := strings.Replace(old, "total() {}", "total(n: i32) {}", 1)
	assert.Equal(t, fixed, rustDocs.restore(old, strings.NewReplacer("(A)", "(true)", "/// ```\n    /// a",
		"/// ```ignore\n    /// a").Replace(fixed)))
}

func TestVitestsTestsAreTakenOutOfTheirSource(t *testing.T) {
	const tests = "if (import.meta.vitest) {\n  it('adds', () => {\n  });\n}\n"
	code, found := splitInline("shop.ts", "export const rate = 7;\n"+tests)
	assert.Equal(t, "export const rate = 7;\n", code)
	assert.Equal(t, tests, found)
}
