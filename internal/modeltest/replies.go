package modeltest

// Use is a reply with one tool call. The arguments are names and values in turn.
func Use(tool string, arguments ...any) Reply {
	call := Call{Name: tool, Arguments: map[string]any{}}
	for i := 0; i+1 < len(arguments); i += 2 {
		name, _ := arguments[i].(string)
		call.Arguments[name] = arguments[i+1]
	}
	return Reply{Calls: []Call{call}}
}

// Step is one step for Plan.
func Step(title string, paths ...string) map[string]any {
	return map[string]any{"title": title, "paths": append([]string{}, paths...)}
}

// Plan submits a plan.
func Plan(summary string, steps ...map[string]any) Reply {
	return Use("submit_plan", "summary", summary, "steps", steps)
}

// Write writes a file.
func Write(path, content string) Reply { return Use("write_file", "path", path, "content", content) }

// Command runs a command.
func Command(command string) Reply { return Use("run_command", "command", command) }

// Finish ends a step.
func Finish(outcome, summary string) Reply {
	return Use("finish_step", "outcome", outcome, "summary", summary)
}

// Review submits a review.
func Review(approve bool, findings ...string) Reply {
	return Use("submit_review", "approve", approve, "findings", append([]string{}, findings...))
}
