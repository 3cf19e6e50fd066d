package report

import (
	"regexp"
	"strings"
)

var (
	cargoTarget = regexp.MustCompile(`^ +(?:Running (?:unittests )?(\S+) \((?:.*/)?([^/]+?)(?:-[0-9a-f]{16})?\)|Doc-tests (\S+))$`)
	cargoTest   = regexp.MustCompile(`^test (.+?) \.\.\. (.*)`)
	cargoOutput = regexp.MustCompile(`^---- (.+) stdout ----$`)
	cargoBroken = regexp.MustCompile("^error: could not compile `([^`]+)`")
	// docLine moves whenever the code above a documentation test does.
	docLine = regexp.MustCompile(` ?\(line \d+\)`)
)

// cargo reads `cargo test`.
type cargo struct {
	list   *list
	target string
	tests  []*Test
	byName map[string]*Test
	// pending has no result yet, and current is the one whose output is being shown.
	pending, current *Test
	compiler         string
	broken           bool
}

func (c *cargo) line(text string) {
	if match := cargoTarget.FindStringSubmatch(text); match != nil {
		c.end()
		c.target = strings.TrimSpace(match[2] + match[3] + " " + match[1])
		c.byName = map[string]*Test{}
		return
	}
	c.buildLine(text)
	if c.target != "" {
		c.testLine(text)
	}
}

// buildLine keeps the compiler's errors, and reports the first crate that does not compile.
func (c *cargo) buildLine(text string) {
	match := cargoBroken.FindStringSubmatch(text)
	if match != nil && !c.broken {
		c.broken = true
		c.list.add(Test{Name: "the build of " + match[1], Status: Failed, Message: c.compiler, Suite: true})
	} else if c.target == "" && (c.compiler != "" || strings.HasPrefix(text, "error")) {
		appendLine(&c.compiler, text)
	}
}

func (c *cargo) testLine(text string) {
	started := cargoTest.FindStringSubmatch(text)
	if started != nil && c.current == nil && c.list.hasRoom(len(c.tests)) {
		c.pending = &Test{Name: strings.Clone(started[1])}
		c.tests = append(c.tests, c.pending)
		c.byName[c.pending.Name] = c.pending
		text = started[2]
	}
	word, _, _ := strings.Cut(text, ",") // "ignored, for a reason"
	match := cargoOutput.FindStringSubmatch(text)
	switch {
	case c.pending != nil && statuses[word] != Absent:
		c.pending.Status = statuses[word]
		c.pending = nil
	case match != nil:
		c.current = c.byName[match[1]]
	case text == "failures:" || strings.HasPrefix(text, "test result: "):
		c.current = nil
	case c.current != nil:
		appendLine(&c.current.Message, text)
	}
}

func (c *cargo) end() {
	for _, test := range c.tests {
		if test.Status != Absent {
			test.Name = c.target + " > " + docLine.ReplaceAllString(test.Name, "")
			c.list.add(*test)
		}
	}
	c.tests, c.pending, c.current = nil, nil, nil
}
