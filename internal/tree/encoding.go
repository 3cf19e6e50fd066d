package tree

import (
	"bytes"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// An Encoding is how a file stores its text. The zero value is for bytes that are taken as they are.
type Encoding struct {
	// Name is one that iconv knows.
	Name  string
	mark  string
	codec encoding.Encoding
}

// wideEncodings are known by their byte order marks. That of UTF-32LE begins with that of UTF-16LE, so it comes first.
var wideEncodings = []Encoding{
	{"UTF-32LE", "\xff\xfe\x00\x00", utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)},
	{"UTF-32BE", "\x00\x00\xfe\xff", utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)},
	{"UTF-16LE", "\xff\xfe", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)},
	{"UTF-16BE", "\xfe\xff", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)},
}

// Decode gives a file in UTF-16 or UTF-32 as UTF-8, with its byte order mark. Any other content comes back as
// it is, and so does one that Encode would not restore to the byte.
func Decode(content []byte) ([]byte, Encoding) {
	for _, wide := range wideEncodings {
		if !bytes.HasPrefix(content, []byte(wide.mark)) {
			continue
		}
		text, err := wide.codec.NewDecoder().Bytes(content)
		if err == nil && bytes.Equal(wide.Encode(text), content) {
			return text, wide
		}
	}
	return content, Encoding{}
}

// Encode is the reverse of Decode.
func (e Encoding) Encode(text []byte) []byte {
	if e.codec == nil {
		return text
	}
	content, _ := e.codec.NewEncoder().Bytes(text) // these encodings hold every character
	return content
}
