package telemetry

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "write docs/metrics.md")

func TestTheReferenceIsCurrent(t *testing.T) {
	const file = "../../docs/metrics.md"
	page := writeReference()
	if *update {
		require.NoError(t, os.WriteFile(file, []byte(page), 0o644))
	}
	written, err := os.ReadFile(file)
	require.NoError(t, err)
	require.Equal(t, page, string(written), "docs/metrics.md is stale; run `make docs`")
}

func TestASpanNameTakesItsValue(t *testing.T) {
	require.Equal(t, "await plan approval", ApprovalSpan.Of("plan").text)
	require.Equal(t, "chat {odd}", ChatSpan.Of("{odd}").text)
}

func writeReference() string {
	var page strings.Builder
	page.WriteString("# Metrics and spans\n\n")
	page.WriteString("`make docs` writes this page from the program. [Operations](operations.md#monitoring) says how to collect them.\n")
	page.WriteString("\n| Metric | Kind | Labels | Meaning |\n|---|---|---|---|\n")
	for _, m := range metrics {
		fmt.Fprintf(&page, "| `%s` | %s | %s | %s |\n", m.name, m.kind, strings.Join(m.labels, ", "), m.help)
	}
	page.WriteString("\n| Span | Covers |\n|---|---|\n")
	for _, span := range spanNames {
		fmt.Fprintf(&page, "| `%s` | %s |\n", span.text, span.help)
	}
	return page.String()
}
