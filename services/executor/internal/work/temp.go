package work

import (
	"bytes"
	"context"
	"io/fs"
	"strings"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/agent"
	"github.com/greenlight/greenlight/services/executor/internal/environment"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

// The guest's own calls stay within the workspace, so the shell reads and writes the scratch files in /tmp.
// The local back end's /tmp is the machine's. There they go to the sandbox's own $TMPDIR.
const (
	locateScript = `file=${GREENLIGHT_TEMP:-$TMPDIR}$1; `
	writeScript  = locateScript + `mkdir -p "${file%/*}" && printf %s "$2" >"$file"`
	readScript   = locateScript + `[ -f "$file" ] || exit 44; cat "$file"`
	// missingCode is what readScript exits with if there is no such file.
	missingCode = 44

	maxTempRead = 1 << 20
	tempTimeout = time.Minute
)

func (x *execution) isLocal() bool {
	return x.work.Run().GetSpec().GetEnvironment().GetSandbox() == pb.Sandbox_SANDBOX_LOCAL
}

func (x *execution) tempCommand(script, name string, more ...string) sandbox.Command {
	run := sandbox.Command{
		Argv:      append([]string{"sh", "-c", script, "sh", strings.TrimPrefix(name, agent.TempDir)}, more...),
		Timeout:   tempTimeout,
		MaxOutput: maxTempRead,
	}
	if !x.isLocal() {
		run.Env = []string{"GREENLIGHT_TEMP=" + agent.TempDir}
	}
	return run
}

func (x *execution) writeTemp(ctx context.Context, file *pb.Change, report string) (*pb.ToolResult, error) {
	name, content := file.GetPath(), file.GetContent()
	if len(content) > agent.MaxCommand || bytes.IndexByte(content, 0) >= 0 {
		return nil, agent.Mistakef("a file in /tmp must be text of at most %d KiB; make others with a command", agent.MaxCommand>>10)
	}
	session, err := x.sandbox.wait()
	if err != nil {
		return nil, err
	}
	exit, err := session.Exec(ctx, x.tempCommand(writeScript, name, string(content)))
	if err != nil {
		return nil, asMistake(err)
	}
	if exit.GetCode() != 0 || exit.GetTimedOut() {
		return nil, agent.Mistakef("%s was not written: %.500s", name, environment.PlainOutput(exit))
	}
	if x.isLocal() {
		report += "\n[Commands find it at $TMPDIR" + strings.TrimPrefix(name, agent.TempDir) + ".]"
	}
	return agent.Text("%s", report), nil
}

func (x *execution) readTemp(ctx context.Context, session *environment.Session, name string) (*pb.Change, error) {
	exit, err := session.Exec(ctx, x.tempCommand(readScript, name))
	switch {
	case err != nil:
		return nil, asMistake(err)
	case exit.GetCode() == missingCode:
		return nil, fs.ErrNotExist
	case exit.GetCode() != 0 || exit.GetTimedOut():
		return nil, agent.Mistakef("%s cannot be read: %.500s", name, environment.PlainOutput(exit))
	case len(exit.GetOutput()) > maxTempRead:
		return nil, agent.Mistakef("%s is over %d MiB; use a command such as grep", name, maxTempRead>>20)
	}
	return &pb.Change{Path: name, Mode: pb.FileMode_FILE_MODE_REGULAR, Content: exit.GetOutput()}, nil
}
