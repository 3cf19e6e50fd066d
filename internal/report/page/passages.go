package page

import "regexp"

// A passage is a stretch of prose, or of code within it. This is all the Markdown that a page knows.
type passage struct {
	Text        string
	Code, Block bool
}

// quotedCode has a group for a fenced block, and one for a span between backticks.
var quotedCode = regexp.MustCompile("(?ms)^```\\w{0,12}\n(.*?)\n```$\n?|`([^`\n]+)`")

func passages(text string) (all []passage) {
	done := 0
	for _, match := range quotedCode.FindAllStringSubmatchIndex(text, -1) {
		all = append(all, passage{Text: text[done:match[0]]})
		if match[2] >= 0 {
			all = append(all, passage{Text: text[match[2]:match[3]], Block: true})
		} else {
			all = append(all, passage{Text: text[match[4]:match[5]], Code: true})
		}
		done = match[1]
	}
	return append(all, passage{Text: text[done:]})
}
