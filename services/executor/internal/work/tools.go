package work

import (
	"errors"

	"github.com/greenlight/greenlight/internal/agent"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

func (x *execution) tools() (tools []agent.Tool) {
	run := x.work.Run()
	if run.GetSource() != nil {
		tools = x.files.Tools()
	}
	if !runs.ReadOnly(run.GetSpec()) {
		tools = append(tools,
			agent.NewTool("edit_file", "Replace one piece of text in a file.", x.editFile),
			agent.NewTool("write_file", "Create or replace a file. Put scratch files in /tmp.", x.writeFile),
			agent.NewTool("request_paths", "Ask to change files, folders or globs that the plan lacks.", x.requestPaths))
	}
	if x.sandbox != nil {
		tools = append(tools, agent.NewTool(agent.CommandTool, agent.DescribeCommand(run.GetSpec()), x.runCommand))
	}
	return append(tools, x.conversation.AskUser(), agent.NewTool("finish_step", "End the current step.", x.finishStep))
}

// asMistake passes on to the model what a healthy sandbox refused.
func asMistake(err error) error {
	if refusal, refused := errors.AsType[*sandbox.RefusalError](err); refused {
		return agent.Mistake(refusal)
	}
	return err
}
