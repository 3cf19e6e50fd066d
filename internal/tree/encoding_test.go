package tree

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDecodeIsUndoneToTheByte(t *testing.T) {
	for content, name := range map[string]string{
		"\xff\xfea\x00": "UTF-16LE", "\xfe\xff\x00a": "UTF-16BE",
		"\xff\xfe\x00\x00a\x00\x00\x00": "UTF-32LE", "\x00\x00\xfe\xff\x00\x00\x00a": "UTF-32BE",
		// Plain text, an odd length, and half of a surrogate pair.
		"a": "", "\xff\xfea": "", "\xff\xfe\x00\xd8": "",
	} {
		text, encoding := Decode([]byte(content))
		assert.Equal(t, name, encoding.Name, "%q", content)
		assert.Equal(t, content, string(encoding.Encode(text)))
		if name != "" {
			assert.Equal(t, "\uFEFFa", string(text))
		}
	}
}
