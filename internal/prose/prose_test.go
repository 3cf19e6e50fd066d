package prose_test

import (
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"

	"github.com/greenlight/greenlight/internal/prose"
)

func TestVisibleSpellsOutWhatCouldHide(t *testing.T) {
	for text, shown := range map[string]string{
		"a\x1b[2Kb": `a\x1b[2Kb`, "a\rb": `a\rb`, "a\r\nb": "a\nb", "a\u202eb": `a\u202eb`, "a\xffb": `a\xffb`, "a\u009bb": `a\u009bb`,
		"café\t日本語": "café\t日本語",
	} {
		assert.Equal(t, shown, prose.Visible(text))
	}
}

func TestAQuoteThatIsCutStaysUTF8(t *testing.T) {
	for limit := range 8 {
		assert.True(t, utf8.ValidString(prose.Quote(limit, "日本語の規則")), limit)
	}
}
