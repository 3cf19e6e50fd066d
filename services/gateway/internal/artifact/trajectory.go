package artifact

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"unicode"
	"unicode/utf16"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/services/gateway/internal/store"
)

// Trajectory makes the JSON lines that tell all that a run did.
type Trajectory struct {
	Runs interface {
		LastEvent(ctx context.Context, id string) (uint64, error)
		Events(ctx context.Context, id string, after uint64) iter.Seq2[store.Event, error]
		Inherited(context.Context, *pb.Record) ([]*pb.Entry, error)
	}
}

// Write gives w a run's states and journals as they stand, holding one message at a time.
func (t Trajectory) Write(ctx context.Context, record *pb.Record, w io.Writer) error {
	id := record.GetRun().GetId()
	last, err := t.Runs.LastEvent(ctx, id)
	if err != nil {
		return err
	}
	if err := t.writeInherited(ctx, record, w); err != nil {
		return err
	}
	var state *pb.TrajectoryEntry_State
	messagesWritten := 0
	for event, err := range t.Runs.Events(ctx, id, 0) {
		if err != nil {
			return err
		}
		messages := event.Record.GetRun().GetMessages()
		for ; messagesWritten < len(messages); messagesWritten++ {
			if err := writeLine(w, ofMessage(messages[messagesWritten])); err != nil {
				return err
			}
		}
		line := ofEvent(event)
		sameState := line.GetState() != nil && proto.Equal(line.GetState(), state)
		if !sameState {
			if err := writeLine(w, line); err != nil {
				return err
			}
		}
		state = cmp.Or(line.GetState(), state)
		if event.Sequence >= last {
			return nil
		}
	}
	return store.ErrNotFound // the run was removed meanwhile, which must give an error and not a short file
}

// writeInherited writes the conversation that a fork took over. Its parent paid for that.
func (t Trajectory) writeInherited(ctx context.Context, record *pb.Record, w io.Writer) error {
	inherited, err := t.Runs.Inherited(ctx, record)
	if err != nil {
		return err
	}
	for _, entry := range inherited {
		entry.Job = &pb.Job{Id: "0-execute", Kind: pb.JobKind_JOB_KIND_EXECUTE}
		line := ofEntry(entry)
		line.Inherited = true
		if line.GetReply() != nil {
			line.GetReply().Usage = nil
		}
		if err := writeLine(w, line); err != nil {
			return err
		}
	}
	return nil
}

// ofEvent gives the public form of a stored state or journal entry.
func ofEvent(event store.Event) *pb.TrajectoryEntry {
	if event.Record == nil {
		return ofEntry(event.Entry)
	}
	run := event.Record.GetRun()
	state := &pb.TrajectoryEntry_State{State: run.GetState(), Reason: run.GetReason()}
	return &pb.TrajectoryEntry{Time: run.GetUpdateTime(), Event: &pb.TrajectoryEntry_State_{State: state}}
}

func ofMessage(message *pb.UserMessage) *pb.TrajectoryEntry {
	return &pb.TrajectoryEntry{Time: message.GetTime(), Event: &pb.TrajectoryEntry_UserMessage{UserMessage: message}}
}

// ofEntry gives the public form of a journal's entry. Some have no event.
func ofEntry(entry *pb.Entry) *pb.TrajectoryEntry {
	job := entry.GetJob()
	line := &pb.TrajectoryEntry{
		Time:    entry.GetTime(),
		Job:     job.GetId(),
		JobKind: runs.KindWord(job.GetKind()),
		Role:    runs.Roles[job.GetKind()],
		Attempt: job.GetAttempt(),
	}
	work := func(work pb.TrajectoryEntry_Work) { line.Event = &pb.TrajectoryEntry_Work_{Work: work} }
	switch body := entry.GetBody().(type) {
	case *pb.Entry_Claim:
		work(pb.TrajectoryEntry_WORK_STARTED)
	case *pb.Entry_Result:
		work(pb.TrajectoryEntry_WORK_FINISHED)
	case *pb.Entry_Cancel:
		work(pb.TrajectoryEntry_WORK_CANCELLED)
	case *pb.Entry_Release:
		if body.Release.GetParked() {
			work(pb.TrajectoryEntry_WORK_PARKED)
		} else {
			work(pb.TrajectoryEntry_WORK_HANDED_BACK)
		}
	case *pb.Entry_Note:
		if !body.Note.GetTransient() {
			line.Event = &pb.TrajectoryEntry_Note{Note: body.Note.GetText()}
		}
	case *pb.Entry_Prompt:
		line.Event = &pb.TrajectoryEntry_Prompt_{Prompt: &pb.TrajectoryEntry_Prompt{
			Text:   body.Prompt.GetText(),
			System: body.Prompt.GetSystem(),
		}}
	case *pb.Entry_Reply:
		reply := &pb.TrajectoryEntry_Reply{Text: body.Reply.GetText(), Usage: body.Reply.GetUsage()}
		for _, call := range body.Reply.GetCalls() {
			reply.ToolCalls = append(reply.ToolCalls, &pb.TrajectoryEntry_ToolCall{
				Id:        call.GetId(),
				Name:      call.GetName(),
				Arguments: call.GetArguments(),
			})
		}
		line.Event = &pb.TrajectoryEntry_Reply_{Reply: reply}
	case *pb.Entry_LostCall:
		line.Event = &pb.TrajectoryEntry_LostCall{LostCall: body.LostCall}
	case *pb.Entry_ToolResult:
		result := body.ToolResult
		line.Event = &pb.TrajectoryEntry_ToolResult_{ToolResult: &pb.TrajectoryEntry_ToolResult{
			CallId: result.GetCallId(),
			Text:   result.GetText(),
			Failed: result.GetUse().GetFailed(),
		}}
	}
	return line
}

// writeLine also escapes what JSON lets stand but a terminal would obey, or a reader take for the end of a line.
func writeLine(w io.Writer, entry *pb.TrajectoryEntry) error {
	if entry.GetEvent() == nil {
		return nil
	}
	data, err := protojson.Marshal(entry)
	if err != nil {
		return err
	}
	var compact, line bytes.Buffer
	if err := json.Compact(&compact, data); err != nil { // protojson's spacing differs from build to build
		return err
	}
	for _, r := range compact.String() {
		if r <= '~' || !unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) {
			line.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&line, `\u%04x`, unit)
		}
	}
	_, err = w.Write(append(line.Bytes(), '\n'))
	return err
}
