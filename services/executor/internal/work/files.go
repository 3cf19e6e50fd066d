package work

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/agent"
	"github.com/greenlight/greenlight/internal/manifest"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/executor/internal/edit"
	"github.com/greenlight/greenlight/services/executor/internal/environment"
	"github.com/greenlight/greenlight/services/executor/internal/workspace"
)

// After an edit that did not match to the letter, the model sees this many of its new lines at most, and this many on either side.
const (
	maxEchoedLines = 20
	contextLines   = 2
)

type editArgs struct {
	Path string `json:"path"`
	Old  string `json:"old" description:"Just enough text to occur once. No line numbers."`
	New  string `json:"new"`
}

func (x *execution) editFile(ctx context.Context, args editArgs) (*pb.ToolResult, error) {
	name, err := x.files.FilePath(args.Path)
	if err != nil {
		return nil, err
	}
	file, err := x.files.Read(ctx, name)
	if err != nil {
		return nil, err
	}
	text, encoding := tree.Decode(file.GetContent())
	edited, line, err := edit.Replace(string(text), args.Old, args.New)
	if err != nil && tree.Binary(text) {
		return nil, agent.Mistakef("%s was not changed: it is binary, or UTF-16 with no byte order mark; use a command such as iconv", name)
	}
	if err != nil {
		return nil, agent.Mistakef("%s was not changed: %v", name, err)
	}
	report := fmt.Sprintf("Edited %s%s, at line %d.", name, keptIn(encoding), line)
	if !strings.Contains(string(text), args.Old) {
		report += "\n" + echo(edited, line, strings.Count(args.New, "\n"))
	}
	return x.store(ctx, &pb.Change{Path: name, Mode: file.GetMode(), Content: encoding.Encode([]byte(edited))}, report)
}

// echo shows the new lines of an edit, with a few around them.
func echo(edited string, line, newLines int) string {
	shown := agent.Numbered([]byte(edited), line-contextLines, line+min(newLines, maxEchoedLines)+contextLines)
	if newLines > maxEchoedLines {
		shown += "[The rest of the new text is in place too.]"
	}
	return shown
}

func keptIn(encoding tree.Encoding) string {
	if encoding.Name == "" {
		return ""
	}
	return ", which stays in " + encoding.Name
}

type writeArgs struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

func (x *execution) writeFile(ctx context.Context, args writeArgs) (*pb.ToolResult, error) {
	name, err := x.files.FilePath(args.Path)
	if err != nil {
		return nil, err
	}
	file := &pb.Change{Path: name, Mode: pb.FileMode_FILE_MODE_REGULAR, Content: []byte(args.Content)}
	if !x.view.Has(name) {
		return x.store(ctx, file, "Wrote "+name+".")
	}
	old, err := x.files.Read(ctx, name)
	if err != nil {
		return nil, err
	}
	text, encoding := tree.Decode(old.GetContent())
	content, err := edit.Conform(string(text), args.Content)
	if err != nil {
		return nil, agent.Mistakef("%s was not changed: %v", name, err)
	}
	file.Mode, file.Content = old.GetMode(), encoding.Encode([]byte(content))
	return x.store(ctx, file, "Wrote "+name+keptIn(encoding)+".")
}

// store writes a file as work if the plan allows it, and otherwise as scratch if it is new.
func (x *execution) store(ctx context.Context, file *pb.Change, report string) (*pb.ToolResult, error) {
	name := file.GetPath()
	if path.IsAbs(name) {
		return x.writeTemp(ctx, file, report)
	}
	if err := errors.Join(tree.CheckPath(name), x.view.CheckPlace(name)); err != nil {
		return nil, agent.Mistake(err)
	}
	refusal := x.workspace.Refusal(file)
	if errors.Is(refusal, tree.ErrOutsidePlan) {
		refusal = fmt.Errorf("%w; use request_paths if the task needs it", refusal)
	}
	d := new(workspace.Delta)
	if errors.Is(refusal, workspace.ErrChangeSize) {
		x.workspace.Drop(d, name, refusal)
		result := d.Result(fmt.Sprintf("Nothing was written: %v. Unless a later write succeeds, a person must decide.", refusal))
		result.Setback, result.HaltsCommands = true, true
		return result, nil
	}
	if refusal != nil && x.workspace.Tracks(name) {
		return nil, agent.Mistake(refusal)
	}
	session, err := x.sandbox.wait()
	if err != nil {
		return nil, err
	}
	if err := workspace.Write(ctx, session.Box, []*pb.Change{file}); err != nil {
		return nil, asMistake(err)
	}
	if refusal != nil {
		x.workspace.AddScratch(d, name)
		return d.Result(fmt.Sprintf("%s\n[It is scratch and will not be delivered: %v.]", report, refusal)), nil
	}
	x.workspace.Accept(d, file)
	return d.Result(report + x.warnOfCopies(session, d)), nil
}

// warnOfCopies tells the model, once, why its change might seem to have no effect.
func (x *execution) warnOfCopies(session *environment.Session, d *workspace.Delta) string {
	for _, change := range d.Changes {
		name := change.GetPath()
		if !x.warnedOfCopies && session.SetupUsed(name) && !manifest.Is(name) {
			x.warnedOfCopies = true
			return fmt.Sprintf("\n[If a change to %s seems to have no effect, the tests use a copy that setup made: rebuild it. "+
				"The clean sandbox will.]", name)
		}
	}
	return ""
}

// readScratch reads a file that is only in the sandbox, such as an installed dependency's.
func (x *execution) readScratch(ctx context.Context, name string) (*pb.Change, error) {
	session, err := x.sandbox.wait()
	if err != nil {
		return nil, err
	}
	if path.IsAbs(name) {
		return x.readTemp(ctx, session, name)
	}
	file, err := workspace.Fetch(ctx, session.Box, name, true)
	if err == nil && tree.Deleted(file) {
		return nil, fs.ErrNotExist
	}
	return file, asMistake(err)
}
