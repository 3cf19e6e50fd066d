package project

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
)

func TestConfigAsPeopleSaveIt(t *testing.T) {
	const clean = "image: python:3.13\nchecks:\n  - pytest -q\nmax_time: 1h\n"
	want, err := ParseConfig(clean)
	require.NoError(t, err)
	require.Equal(t, []string{"pytest -q"}, want.GetChecks())
	for _, saved := range []string{
		"\uFEFF" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", "  \n"), "---\n# mine\n" + clean + "\n\n",
		"image: ' python:3.13 '\ncheck: pytest -q\nmax-time: 60m\nsetup:",
	} {
		got, err := ParseConfig(saved)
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
		_, err := ParseConfig(content)
		assert.ErrorContains(t, err, cause)
	}
}
