// Package uncommitted tells whether commands ask git for the work that is not yet committed, in order to check it.
// Such a check is written for a developer's folder. In a checkout of a commit it finds nothing, and passes.
package uncommitted

import (
	"regexp"
	"slices"
	"strings"
)

// A Use is what some commands do with uncommitted work.
type Use struct {
	// Checks is set if they hand it to another command, as `git diff --name-only | xargs lint` does.
	Checks bool
	// Staged is set if they take it from the index.
	Staged bool
	// Forbids is set if they may fail on finding any, as `git diff --exit-code` does.
	Forbids bool
}

var (
	// query matches a call of git that may list changes. It gives the subcommand and its arguments.
	query = regexp.MustCompile(`\bgit(?: +-[Cc] +\S+| +--no-pager)* +(diff-index|diff-files|diff|status|ls-files)\b` +
		`([^|;&)\n\x60]*(?:&\d)?)`)
	// namesCommits matches the arguments of a diff that is the same whether or not the change is committed.
	namesCommits = regexp.MustCompile(`\S\.\.|HEAD[~^]|\borigin/|\s(main|master|develop|trunk)\b|--no-index`)
	listsChanged = regexp.MustCompile(`\s(-[a-z]*[mo][a-z]*|--modified|--others)\b`)
	listsTracked = regexp.MustCompile(`\s(-[a-z]*c[a-z]*|--cached)\b`)
	staged       = regexp.MustCompile(`--cached|--staged`)
	isQuestion   = regexp.MustCompile(`--exit-code|--quiet`)
	onlyNames    = regexp.MustCompile(`--(name-|(num|short)?stat)`)

	// intoLoop and intoProgram match what follows some output, on its line.
	intoLoop    = regexp.MustCompile(`^[^;&]*\| *(xargs|while|parallel)\b`)
	intoProgram = regexp.MustCompile(`^["'}]* *\| *([\w./-]+)`)
	// assigned, asOperand and asInput match what comes before it.
	assigned  = regexp.MustCompile(`(\w+)(\+?=\(?| *[:?]?= *)"?(\$+\((shell +)?|\x60)\s*$`)
	asOperand = regexp.MustCompile(`(?:^|[;&|({])[\s@]*(?:(?:if|then|do|else|!)\s+)*([\w./\[-]+)\s[^;&|]*$`)
	asInput   = regexp.MustCompile(`(\$\((shell +)?|<\(|\x60)\s*$`)
)

// onlyLook are the programs that show or count what they get, or test whether it is empty.
var onlyLook = []string{"echo", "printf", "test", "[", "[[", "cat", "tee", "head", "tail", "wc"}

// UseBy reads the text of a check, with that of any scripts and makefiles that it runs.
func UseBy(commands string) Use {
	var use Use
	lines := strings.Split(strings.ReplaceAll(commands, "\\\n", " "), "\n")
	for _, line := range lines {
		for _, at := range query.FindAllStringSubmatchIndex(line, -1) {
			subcommand, arguments := line[at[2]:at[3]], line[at[4]:at[5]]
			if isCommitted(subcommand, arguments) {
				continue
			}
			before, after := line[:at[0]], line[at[1]:]
			isPatch := subcommand == "diff" && !onlyNames.MatchString(arguments)
			switch {
			case strings.Contains(arguments, "--check"), isPatch && isPipedOn(after), isHandedOn(before, after, lines):
				use.Checks = true
				use.Staged = use.Staged || staged.MatchString(arguments)
			case isQuestion.MatchString(arguments), asInput.MatchString(before), intoProgram.MatchString(after):
				use.Forbids = true
			}
		}
	}
	return use
}

// isCommitted reports whether a query also finds what is committed.
func isCommitted(subcommand, arguments string) bool {
	if subcommand == "ls-files" {
		return !listsChanged.MatchString(arguments) || listsTracked.MatchString(arguments)
	}
	return namesCommits.MatchString(arguments)
}

func isPipedOn(after string) bool {
	reader := intoProgram.FindStringSubmatch(after)
	return reader != nil && !slices.Contains(onlyLook, reader[1])
}

// isHandedOn reports whether a query's output becomes the operands of a command, at once or by way of a variable.
func isHandedOn(before, after string, lines []string) bool {
	if intoLoop.MatchString(after) {
		return true
	}
	if variable := assigned.FindStringSubmatch(before); variable != nil {
		return isUsed(variable[1], lines)
	}
	opening := asInput.FindString(before)
	return opening != "" && isOperand(strings.TrimSuffix(before, opening))
}

func isUsed(variable string, lines []string) bool {
	reference := regexp.MustCompile(`\$+[{(]?` + variable + `\b`)
	for _, line := range lines {
		for _, at := range reference.FindAllStringIndex(line, -1) {
			if isOperand(line[:at[0]]) || intoLoop.MatchString(line[at[1]:]) {
				return true
			}
		}
	}
	return false
}

// isOperand reports whether what follows some text is given to a loop, or to a program that works on it.
func isOperand(before string) bool {
	program := asOperand.FindStringSubmatch(before)
	return program != nil && !slices.Contains(onlyLook, program[1])
}
