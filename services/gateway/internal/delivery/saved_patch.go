package delivery

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/greenlight/greenlight/internal/prose"
)

var (
	fileHeader = regexp.MustCompile(`(?m)^(?:diff --git .*|--- .*\n\+\+\+ .*)$`)
	fileNames  = regexp.MustCompile(`(?m)^(?:diff --git "?(\S+) "?(\S+)|--- "?([^\t\n]+).*\n\+\+\+ "?([^\t\n]+).*)$`)
	crlfHeader = regexp.MustCompile(`(?m)^(?:diff --git .*|@@ -\d[\d,]* \+\d[\d,]* @@)\r$|^\+\+\+ .*\r\n@@ -`)
	coloured   = regexp.MustCompile(`(?m)^\x1b\[[\d;]*m(?:diff |--- )`)
	paddedName = regexp.MustCompile(`(?m)^\+\+\+ [^\t\n]* \n@@ `)
)

// readSavedPatch undoes what an editor, a shell or a mail program does to a patch as it saves it.
func readSavedPatch(saved []byte) (string, error) {
	patch, isUTF8 := strings.CutPrefix(string(saved), "\uFEFF") // not decoded: a patch may quote files in any encoding
	if !isUTF8 {
		patch = prose.Decoded(patch)
	}
	// No diff program ends its own lines with CRLF. Lines of a file that has such endings get them back in withLineEndings.
	if crlfHeader.MatchString(patch) {
		patch = strings.TrimSuffix(strings.ReplaceAll(patch, "\r\n", "\n"), "\r")
	}
	if !strings.HasSuffix(patch, "\n") {
		patch += "\n"
	}
	switch {
	case strings.TrimSpace(patch) == "":
		return "", errors.New("the patch is empty; `git diff` leaves out what is staged or untracked, so try `git add -A; git diff --cached`")
	case strings.Contains(patch, "\r+++ "):
		return "", errors.New("the patch's lines end with CR alone; save it with LF or CRLF")
	case paddedName.MatchString(patch):
		return "", errors.New("the patch's lines end in added spaces, as after a copy from a terminal; save it with `git diff --output=FILE`")
	case fileHeader.MatchString(patch):
		return patch, nil
	case coloured.MatchString(patch):
		return "", errors.New("the patch has colour codes in it; make it with `git diff --no-color`")
	case strings.Contains(patch, "\x00"):
		return "", errors.New("the patch is not text, or is UTF-16 with no byte order mark; save it with `git diff --output=FILE`")
	}
	return "", errors.New("the patch has no unified diff in it; make it with `git diff` or `diff -u`")
}

// stripLevels gives the values of `git apply -p` to try. A patch whose two sides start
// with the same folder has no prefixes, and to take that folder off could hit another file.
func stripLevels(patch string) []string {
	names := fileNames.FindStringSubmatch(patch)
	if names == nil {
		return []string{"-p1"}
	}
	before, _, _ := strings.Cut(names[1]+names[3], "/")
	after, _, _ := strings.Cut(names[2]+names[4], "/")
	switch {
	case isGitPrefix(before) && isGitPrefix(after) && before != after:
		return []string{"-p1"}
	case before == after && before != "." && !isGitPrefix(before), before == "" || after == "":
		return []string{"-p0"}
	}
	return []string{"-p1", "-p0"}
}

// isGitPrefix reports whether git puts a folder of this name before paths. That of /dev/null is empty.
func isGitPrefix(folder string) bool {
	return slices.Contains([]string{"", "a", "b", "c", "i", "o", "w", "1", "2"}, folder)
}

// splitFiles cuts a patch before each "diff" line. Every line of a file's content has a prefix, so none can pass for one.
// What comes before the first, as the headers of a mail do, is left out.
func splitFiles(patch string) (parts []string) {
	for patch != "" {
		end := strings.Index(patch, "\ndiff -") + 1
		if end == 0 {
			end = len(patch)
		}
		if fileHeader.MatchString(patch[:end]) {
			parts = append(parts, patch[:end])
		}
		patch = patch[end:]
	}
	return parts
}

// withLineEndings ends each line in the hunks of one file's patch with newline.
func withLineEndings(patch, newline string) string {
	lines := strings.SplitAfter(patch, "\n")
	inHunks := false
	for i, line := range lines[:len(lines)-1] {
		inHunks = inHunks || strings.HasPrefix(line, "@@ ")
		isContent := strings.ContainsAny(line[:1], " +-")
		isUnended := strings.HasPrefix(lines[i+1], `\ `)
		if inHunks && isContent && !isUnended {
			lines[i] = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r") + newline
		}
	}
	return strings.Join(lines, "")
}
