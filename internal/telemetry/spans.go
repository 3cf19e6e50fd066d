package telemetry

import "strings"

// The names of all spans. After a change, `make docs` writes docs/metrics.md again.
var (
	RunSpan      = spanName("run", "The root, written when the run ends.")
	CallSpan     = spanName("{service/method}", "An API call that changes the run, linked to the caller's traceparent.")
	ApprovalSpan = spanName("await {gate} approval", "The wait for a person at a gate.")
	JobSpan      = spanName("job {kind}", "One worker's turn at a job.")
	SandboxSpan  = spanName("open sandbox", "Opening a sandbox, with any setup.")
	ChatSpan     = spanName("chat {model}", "A model call, with its tokens in gen_ai attributes.")
	ToolSpan     = spanName("execute_tool {tool}", "A tool that the model called.")
	CommandSpan  = spanName("command", "A command in a sandbox, with its exit code.")
)

// A SpanName is one of those above. Start takes no other, so the manual lists every span.
type SpanName struct{ text, help string }

// spanNames are all that are declared, in order.
var spanNames []SpanName

func spanName(text, help string) SpanName {
	name := SpanName{text: text, help: help}
	spanNames = append(spanNames, name)
	return name
}

// Of puts a value in the place of the part that is in braces.
func (n SpanName) Of(value string) SpanName {
	before, rest, _ := strings.Cut(n.text, "{")
	_, after, _ := strings.Cut(rest, "}")
	n.text = before + value + after
	return n
}
