package report

import (
	"encoding/xml"
	"errors"
	"io"
	"strings"

	textrunes "golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

// maxDepth is how deeply elements, or tests, may be nested.
const maxDepth = 100

// legal replaces what XML forbids and runners write all the same, such as colour codes.
var legal = textrunes.Map(func(r rune) rune {
	if r == '\x1b' {
		return escape
	}
	if r < ' ' && r != '\n' && r != '\t' && r != '\r' || r == 0xFFFE || r == 0xFFFF {
		return ' '
	}
	return r
})

// escape stands for ESC on the way through the decoder.
const escape = '\u241b'

// readJUnit reads the XML of pytest, Vitest, Surefire, Gradle, jest-junit and our own hooks.
func readJUnit(input io.Reader, l *list) error {
	decoder := xml.NewDecoder(transform.NewReader(input, legal))
	decoder.CharsetReader = func(_ string, same io.Reader) (io.Reader, error) { return same, nil }
	var test *Test
	depth, inFailure := 0, false
	for !l.full {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		switch token := token.(type) {
		case xml.StartElement:
			depth++
			if depth > maxDepth {
				return errors.New("it is nested too deeply")
			}
			name := token.Name.Local
			switch {
			case name == "testcase":
				test = newCase(attribute(token, "classname"), attribute(token, "name"))
			case test != nil && (name == "failure" || name == "error"):
				test.Status, test.Message = Failed, attribute(token, "message")
				inFailure = true
				test.addFailure(attribute(token, "case"))
			case test != nil && name == "skipped" && test.Status != Failed:
				test.Status = Skipped
			}
		case xml.CharData:
			text := strings.TrimSpace(string(token))
			if inFailure && test != nil && text != "" {
				test.Message = shorten(text) // it has the message, and more
			}
		case xml.EndElement:
			depth--
			inFailure = false
			if token.Name.Local == "testcase" && test != nil {
				test.Suite = test.Suite && test.Status != Passed
				test.Message = strings.ReplaceAll(test.Message, string(escape), "\x1b")
				l.add(*test)
				test = nil
			}
		}
	}
	return nil
}

func newCase(class, name string) *Test {
	switch {
	case class == "" || class == name && scriptFile.MatchString(name): // a file that pytest, Vitest or a hook could not load
		return &Test{Name: name, Status: Passed, Suite: true, Prefix: name}
	case name == "" || name == "initializationError" || name == "classMethod":
		return &Test{Name: class, Status: Passed, Suite: true, Prefix: class}
	case strings.ContainsAny(class, "/ ") || scriptFile.MatchString(class):
		return &Test{Name: class + " > " + name, Status: Passed}
	}
	return &Test{Name: class + "." + name, Status: Passed}
}

func attribute(element xml.StartElement, name string) string {
	for _, a := range element.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}
