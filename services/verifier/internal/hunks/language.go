package hunks

import (
	"path"
	"regexp"
	"strings"
)

// A language is what must be known of one to tell its code from what does nothing, and to alter it.
// Each pattern is matched against a line's bare text, without its indent.
type language struct {
	lexer string
	// function matches the first line of a function. Its first group that matched is the name.
	function *regexp.Regexp
	// imports and types match the first line of a statement that only brings in names, or only defines a type.
	imports, types *regexp.Regexp
	// origin matches the part of an import that all its names share.
	origin *regexp.Regexp
	// inert matches the first line of a statement that is gone at run time, and tests an attribute that makes the next item a test.
	inert, tests *regexp.Regexp
	// nothing is the value that a function can return in place of any other, and never a condition that is false.
	nothing, never string
}

var (
	golang = &language{
		lexer:    "go",
		function: regexp.MustCompile(`^func (?:\([^)]*\) *)?(\w+)[(\[]`),
		imports:  regexp.MustCompile(`^(import|package)\b`),
		types:    regexp.MustCompile(`^type\b`),
		inert:    regexp.MustCompile(`^var _ [\w.]+ = (\(\*[\w.]+\)\(nil\)|&?[\w.]+\{\})$`),
		never:    "false",
	}
	python = &language{
		lexer:    "python",
		function: regexp.MustCompile(`^(?:async +)?def +(\w+)`),
		imports:  regexp.MustCompile(`^(import|from) |^__all__\b`),
		origin:   regexp.MustCompile(`^from \S+`),
		types:    regexp.MustCompile(`^class \w+\((\w+\.)?(Protocol|TypedDict)\b|^type \w+.*=|^\w+ *= *(\w+\.)?(TypeVar|ParamSpec)\(`),
		inert:    regexp.MustCompile(`^if (\w+\.)?TYPE_CHECKING:|^pass$`),
		nothing:  "None",
		never:    "False",
	}
	javascript = &language{
		lexer: "javascript",
		function: regexp.MustCompile(`^(?:export +)?(?:default +)?(?:async +)?function\b[ *]*([\w$]*)` +
			`|^(?:export +)?(?:const|let|var) +([\w$]+)[^=]*= *(?:async +)?(?:function\b|(?:\([^()]*\)[^=()]*|[\w$]+ *)=>)` +
			`|^((?:module\.)?exports[\w$.]*|[\w$.]+\.prototype\.[\w$]+) *= *(?:async +)?function\b` +
			`|^(?:(?:public|private|protected|static|async|override|get|set) +)*(#?[\w$]+) *(?:<[^()]*>)?\([^()"]*\)(?::[^=;]*)? *\{`),
		imports: regexp.MustCompile(`^import +[^"( ]|^export +(\*|\{)|^(const|let|var) +[\w${}, :]+= *require\("+\)[\w.]*;?$`),
		origin:  regexp.MustCompile(`(\bfrom|=) .*`),
		inert:   regexp.MustCompile(`^(export +)?(default +)?(interface +\w|type +[\w{]|declare +\w)|^import +type +[\w{*]`),
		tests:   regexp.MustCompile(`^if \(import\.meta\.vitest\)`),
		nothing: "undefined",
		never:   "false",
	}
	rust = &language{
		lexer:    "rust",
		function: regexp.MustCompile(`^(?:pub(?:\([^)]*\))? +)?(?:(?:const|async|unsafe|extern|"+) +)*fn +(\w+)`),
		imports:  regexp.MustCompile(`^(pub(\([^)]*\))? +)?(use |mod \w+;|extern crate )`),
		origin:   regexp.MustCompile(`^[^{]*\{`),
		types:    regexp.MustCompile(`^(pub(\([^)]*\))? +)?(struct|enum|type) |^#\[(derive\(|non_exhaustive)`),
		inert:    regexp.MustCompile(`^#!?\[(allow|warn|deny|forbid|expect|doc|must_use|inline|cold|deprecated)\b.*\]$`),
		tests:    regexp.MustCompile(`^#\[(cfg\((all\()?test\b|(\w+::)?test\b|rstest\b|bench\b)`),
		nothing:  "Default::default()",
		never:    "false",
	}
	java = &language{
		lexer:    "java",
		function: regexp.MustCompile(`^(?:[\w.<>\[\]?,@]+ +)+(\w+) *\([^=]*(?:[{,(]|\{.*\}|\)|\) *throws [\w., ]+)$`),
		imports:  regexp.MustCompile(`^(import|package) `),
		inert:    regexp.MustCompile(`^@(Override|Deprecated|FunctionalInterface|SafeVarargs|SuppressWarnings)(\(.*\))?$`),
		nothing:  "null",
		never:    "false",
	}
)

var languages = map[string]*language{
	".go": golang, ".py": python, ".rs": rust, ".java": java,
	".js": javascript, ".mjs": javascript, ".cjs": javascript, ".jsx": javascript,
	".ts": javascript, ".mts": javascript, ".cts": javascript, ".tsx": javascript,
}

// languageOf gives nil for a file whose hunks can only be undone.
func languageOf(name string) *language { return languages[path.Ext(name)] }

// control matches a statement that a function's pattern could take for the start of one.
var control = regexp.MustCompile(`^(if|else|for|while|switch|catch|try|return|new|throw|synchronized \(|case|assert|yield|await)\b`)

// functionAt reports whether a line begins a function, and gives its name.
func (l *language) functionAt(bare string) (name string, begins bool) {
	match := l.function.FindStringSubmatch(bare)
	if match == nil || control.MatchString(bare) {
		return "", false
	}
	return strings.Join(match[1:], ""), true
}

func matches(pattern *regexp.Regexp, text string) bool {
	return pattern != nil && pattern.MatchString(text)
}
