package policy

import (
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// unknown stands on both sides of a part whose value only the shell knows.
// Its source is between them, in hex so that nothing in it passes for a path or a flag.
const unknown = "\x00"

var (
	computed = regexp.MustCompile("\x00[0-9A-F]*\x00")
	isHome   = regexp.MustCompile(`^\$\{?HOME\b`).MatchString
)

// asWritten gives the computed parts of a word their source again.
func asWritten(word string) string {
	return computed.ReplaceAllStringFunc(word, func(part string) string {
		source, _ := hex.DecodeString(strings.Trim(part, unknown))
		return string(source)
	})
}

func isPipe(command *syntax.BinaryCmd) bool {
	return command.Op == syntax.Pipe || command.Op == syntax.PipeAll
}

// redirected gives what a statement reads: its here-document or here-string, or else input.
func redirected(statement *syntax.Stmt, input string) string {
	for _, r := range statement.Redirs {
		delimiter := r.Word.Lit()
		switch {
		case r.Hdoc != nil && (delimiter == "" || delimiter[0] == '\\'): // quoted, so taken as it is
			input = r.Hdoc.Lit()
		case r.Hdoc != nil:
			input = join(r.Hdoc.Parts, true)
		case r.Op == syntax.WordHdoc:
			input = literal(r.Word)
		case r.Op == syntax.RdrIn:
			input = ""
		}
	}
	return input
}

func words(call *syntax.CallExpr) (argv []string) {
	for _, word := range call.Args {
		argv = append(argv, literal(word))
	}
	return argv
}

// literal gives a word without its quotes, with unknown around each part that is computed.
func literal(word *syntax.Word) string { return join(word.Parts, false) }

func join(parts []syntax.WordPart, quoted bool) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			if quoted {
				value, _ := expand.Literal(nil, &syntax.Word{Parts: []syntax.WordPart{&syntax.DblQuoted{Parts: []syntax.WordPart{part}}}})
				text.WriteString(value)
			} else {
				text.WriteString(strings.ReplaceAll(part.Value, `\`, ""))
			}
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(join(part.Parts, true))
		default:
			var source strings.Builder
			_ = syntax.NewPrinter().Print(&source, part)
			name := source.String()
			switch {
			case isHome(name):
				text.WriteString("~")
			case name == "$PWD" || name == "${PWD}" || name == "$(pwd)":
				text.WriteString(".")
			default:
				fmt.Fprintf(&text, "%s%X%[1]s", unknown, name)
			}
		}
	}
	return text.String()
}
