package page

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// A piece is a part of a line that looks one way.
type piece struct {
	// Class is "comment", "string", "number", "keyword" or none.
	Text, Class string
	// Changed marks what differs from the line that this one replaces, or that replaces it.
	Changed bool
}

// One small grammar serves all languages, a line at a time: a hunk may start anywhere, and
// a library of real lexers would be loaded at the start of every greenlight command.
const (
	quoted   = `"(?:\\.|[^"\\])*"|\B'(?:\\.|[^'\\])*'\B|` + "`[^`]*`"
	numbers  = `\b\d[\w.]*`
	keywords = `\b(?:False|None|True|and|as|async|await|break|case|catch|class|const|continue|def|default|defer|do|done|` +
		`elif|else|end|enum|esac|except|export|extends|false|fi|final|finally|fn|for|from|fun|func|function|` +
		`if|impl|implements|import|in|interface|is|lambda|let|match|mut|new|nil|not|null|or|package|` +
		`private|protected|pub|public|raise|range|return|self|static|struct|switch|` +
		`then|this|throw|trait|true|try|type|use|var|void|while|with|yield)\b`
	sqlKeywords = `\b(?:alter|create|delete|drop|insert|into|join|local|on|select|set|table|update|values|where)\b`
)

// grammars are by a file's extension or name.
var grammars = sync.OnceValue(func() map[string]*regexp.Regexp {
	all := map[string]*regexp.Regexp{}
	languages := []struct{ names, comments, keywords string }{
		{
			names:    ".c .cc .cjs .cpp .cs .dart .go .h .hpp .java .js .jsx .kt .mjs .php .proto .rs .scala .swift .ts .tsx .zig",
			comments: `//.*|/\*.*?(?:\*/|$)`,
			keywords: keywords,
		},
		{
			names:    ".bash .ex .exs .pl .py .r .rb .sh .zsh",
			comments: `(?:^|\s)#.*`,
			keywords: keywords,
		},
		{
			names:    ".cfg .ini .json .mk .tf .toml .yaml .yml dockerfile makefile",
			comments: `(?:^|\s)#.*`,
			keywords: `\b(?:true|false|null)\b`,
		},
		{
			names:    ".lua .sql",
			comments: `--.*`,
			keywords: `(?i:` + keywords + `|` + sqlKeywords + `)`,
		},
	}
	for _, language := range languages {
		grammar := regexp.MustCompile("(" + language.comments + ")|(" + quoted + ")|(" + numbers + ")|(" + language.keywords + ")")
		for name := range strings.FieldsSeq(language.names) {
			all[name] = grammar
		}
	}
	return all
})

// highlight cuts a file's lines into pieces.
func highlight(name string, lines []*line) {
	name = strings.ToLower(path.Base(name))
	grammar := grammars()[cmp.Or(path.Ext(name), name)]
	partners := pair(lines)
	for _, l := range lines {
		if l.Class == "hunk" || l.Class == "remark" {
			l.Pieces = []piece{{Text: l.text}}
			continue
		}
		var from, to int
		if partner := partners[l]; partner != nil {
			from, to = difference(l.text, partner.text)
		}
		at := 0
		upTo := func(end int, class string) {
			for _, stop := range []int{min(from, end), min(to, end), end} {
				if stop > at {
					l.Pieces = append(l.Pieces, piece{l.text[at:stop], class, at >= from && at < to})
					at = stop
				}
			}
		}
		if grammar != nil {
			for _, match := range grammar.FindAllStringSubmatchIndex(l.text, maxPieces) {
				group := slices.IndexFunc(match[2:], func(index int) bool { return index >= 0 }) / 2
				upTo(match[0], "")
				upTo(match[1], []string{"comment", "string", "number", "keyword"}[group])
			}
		}
		upTo(len(l.text), "")
	}
}

// maxPieces keeps the markup of minified code in bounds.
const maxPieces = 40

// pair matches removed lines with added ones, where as many follow them.
func pair(lines []*line) map[*line]*line {
	partners := map[*line]*line{}
	for i := 0; i < len(lines); {
		take := func(class string) []*line {
			start := i
			for i < len(lines) && lines[i].Class == class {
				i++
			}
			return lines[start:i]
		}
		removed := take("removed")
		added := take("added")
		switch {
		case len(removed)+len(added) == 0:
			i++
		case len(removed) == len(added):
			for n := range removed {
				partners[removed[n]], partners[added[n]] = added[n], removed[n]
			}
		}
	}
	return partners
}

// difference is the part of text, in whole words, between the start and the end that it shares with other.
// It is empty if they share nothing.
func difference(text, other string) (from, to int) {
	to = len(text)
	for from < min(len(text), len(other)) && text[from] == other[from] {
		from++
	}
	for end := len(other); to > from && end > from && text[to-1] == other[end-1]; end-- {
		to--
	}
	inWord := func(b byte) bool { return b >= utf8.RuneSelf || unicode.IsLetter(rune(b)) || unicode.IsDigit(rune(b)) }
	splitsWord := func(at int) bool { return at > 0 && at < len(text) && inWord(text[at-1]) && inWord(text[at]) }
	for splitsWord(from) {
		from--
	}
	for splitsWord(to) {
		to++
	}
	if strings.TrimSpace(text[:from]+text[to:]) == "" {
		return 0, 0
	}
	return from, to
}
