package agent

import (
	"fmt"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// CommandTool is the name of the tool that runs commands, whichever sandbox it has.
const CommandTool = "run_command"

// MaxCommand is how many bytes a command may have. Linux takes that as one argument, and NATS in one message.
const MaxCommand = 100 << 10

// MaxCommandOutput is how many bytes of a command's output a model gets.
const MaxCommandOutput = 8 << 10

// DescribeCommand is that tool's description.
func DescribeCommand(spec *pb.RunSpec) string {
	const form = "Run a command in a new shell at the repository's root, with no input, for up to %.0f s. " +
		"You get the two ends of output over %d KB."
	return fmt.Sprintf(form, spec.GetLimits().GetCommandTimeout().AsDuration().Seconds(), MaxCommandOutput>>10)
}

// IsCommand reports whether a result is that tool's.
func IsCommand(result *pb.ToolResult) bool { return result.GetUse().GetName() == CommandTool }

// Seconds is a time-out as a model gives it. One that is absurd gives zero.
func Seconds(seconds float64) time.Duration {
	const year = 365 * 24 * time.Hour
	if seconds <= 0 || seconds > year.Seconds() {
		return 0
	}
	return time.Duration(seconds * float64(time.Second))
}
