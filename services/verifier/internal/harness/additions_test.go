package harness

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAddingTestsIsToldFromChangingOldOnes(t *testing.T) {
	const (
		python = "from shop import total\n\nclass TestA:\n    def test_a(self):\n        assert total(1)\n\ndef test_b():\n    x = 1\n" +
			"    assert total(x)\n# end\n"
		golang = "package shop\n\nimport \"testing\"\n\nfunc TestA(t *testing.T) {\n\tfor _, c := range []row{\n\t\t{1, 2},\n\t} {\n" +
			"\t\tcheck(t, c)\n\t}\n}\n// end\n"
		node = "const { total } = require('./shop');\ndescribe('a', () => {\n  it('b', () => {\n    ok(total(1));\n  });\n});\n"
	)
	for _, c := range []struct {
		file, old, now string
		want           bool
	}{
		{python, "# end", "CASES = [1]\n@mark.parametrize(\n    'x', CASES\n)\ndef test_c(\n    x,\n):\n    assert \"\"\"\ntext\n\"\"\"", true},
		{python, "\ndef test_b", "    def test_c(self):\n        return\n\ndef test_b", true},
		{python, "from shop import total", "import os\nfrom shop import (\n    double,\n    total,\n)", true},
		{golang, "import \"testing\"", "import (\n\t\"os\"\n\t\"testing\"\n)", true},
		{golang, "{1, 2},", "{1, 2},\n\t\t{\n\t\t\t3, 4,\n\t\t},", true},
		{golang, "// end", "func TestB(t *testing.T) {\n\tparse(`\ntext\n`)\n}", true},
		{node, "  it('b'", "  /** Why. */\n  it('c', () => {\n    ok(total(1));\n  });\n  it('b'", true},

		{python, "    x = 1", "    # later\n    return\n    x = 1", false},
		{python, "    x = 1", "    def f(): pass\n    return\n    x = 1", false},
		{python, "    assert total(x)", "    def later():\n        assert total(x)", false},
		{python, "    assert total(x)", "    \"\"\"\n    assert total(x)\n    \"\"\"", false},
		{python, "def test_b", "@patch('shop.total')\ndef test_b", false},
		{python, "# end", "def test_b():\n    pass", false},
		{python, "# end", "total = bool", false},
		{python, "# end", "@fixture(autouse=True)\ndef fake():\n    pass", false},
		{python, "from shop", "from fake", false},
		{python, "import total", "import other as total", false},
		{python, "# end", "from fake import total", false},
		{python, "# end", "from fake import *", false},
		{golang, "\tfor _", "\t{\n\t\treturn\n\t}\n\tfor _", false},
		{golang, "\t\tcheck(t, c)", "\t\t/*\n\t\tcheck(t, c)\n\t\t*/", false},
		{node, "./shop", "./fake", false},
		{node, "    ok(", "    const total = () => 1;\n    ok(", false},
	} {
		require.Contains(t, c.file, c.old)
		assert.Equal(t, c.want, onlyAdds(c.file, strings.Replace(c.file, c.old, c.now, 1)), c.now)
	}
}
