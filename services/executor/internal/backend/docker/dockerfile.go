package docker

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	// stepWithFlags gives an instruction and the flags that follow it.
	stepWithFlags = regexp.MustCompile(`(?i)^\s*(?:ONBUILD\s+)?(FROM|RUN|COPY|ADD)((?:\s+--\S+)*)\s`)
	hereDocument  = regexp.MustCompile(`\s\d*<<-?["']?([A-Za-z_][\w.-]*)`)
	// classicFlags are all that the classic builder knows.
	classicFlags = []string{"FROM --platform", "COPY --from", "COPY --chown", "ADD --chown"}
)

// needsBuildKit names the first thing in a Dockerfile that the classic builder lacks, or gives "".
// The builder's own error names no cause, and some releases skip a here-document with none.
func needsBuildKit(dockerfile string) string {
	lines := strings.Split(dockerfile, "\n")
	step, first := "", 0
	for i, line := range lines {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		if step == "" {
			first = i + 1
		}
		start, goesOn := strings.CutSuffix(line, `\`)
		step += start + " "
		if goesOn {
			continue
		}
		if feature := buildKitFeature(step, lines[i+1:]); feature != "" {
			return fmt.Sprintf("line %d has %.60s, which needs BuildKit, and that cannot keep its steps off the network", first, feature)
		}
		step = ""
	}
	return ""
}

func buildKitFeature(step string, following []string) string {
	parts := stepWithFlags.FindStringSubmatch(step)
	if parts == nil {
		return ""
	}
	for flag := range strings.FieldsSeq(parts[2]) {
		name, value, _ := strings.Cut(flag, "=")
		used := strings.ToUpper(parts[1]) + " " + name
		if !slices.Contains(classicFlags, used) {
			return used
		}
		if strings.Contains(value, "BUILDPLATFORM") {
			return "$BUILDPLATFORM"
		}
	}
	// Without a line that ends it, the mark is only text.
	mark := hereDocument.FindStringSubmatch(step)
	if mark != nil && slices.ContainsFunc(following, func(line string) bool { return strings.TrimSpace(line) == mark[1] }) {
		return "a here-document"
	}
	return ""
}
