package gateway

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf16"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/runs"
)

// writeTrajectory sends a run's states and journals as they stand, holding one message at a time.
func (g *Gateway) writeTrajectory(ctx context.Context, record *pb.Record, w io.Writer) error {
	subjects := bus.RunSubjects(record.GetRun().GetId())
	// With the end known, a run that is removed meanwhile gives an error and not a short file.
	last, err := g.Bus.Last(ctx, subjects)
	if err != nil {
		return err
	}
	var inherited pb.Conversation
	if err := g.Bus.GetMessage(ctx, record.GetInherited(), &inherited); err != nil {
		return err
	}
	for _, entry := range inherited.GetEntries() {
		line := ofEntry("0-execute", entry)
		line.Inherited = true
		if line.GetReply() != nil {
			line.GetReply().Usage = nil
		}
		if err := writeLine(w, line); err != nil {
			return err
		}
	}
	var state *pb.TrajectoryEntry_State
	var sequence uint64
	for sequence < last.Sequence {
		message, err := g.Bus.Next(ctx, subjects, sequence)
		if err != nil {
			return err
		}
		sequence = message.Sequence
		line, err := g.trajectoryLine(ctx, message)
		if err != nil {
			return err
		}
		if now := line.GetState(); now != nil {
			if proto.Equal(now, state) { // only a change of state is an event
				continue
			}
			state = now
		}
		if err := writeLine(w, line); err != nil {
			return err
		}
	}
	return nil
}

// trajectoryLine gives the public form of a stored state or journal entry.
func (g *Gateway) trajectoryLine(ctx context.Context, message bus.Message) (*pb.TrajectoryEntry, error) {
	_, job := bus.Address(message.Subject)
	if job != "" {
		entry := new(pb.Entry)
		if err := g.Bus.Decode(ctx, message.Data, entry); err != nil {
			return nil, err
		}
		return ofEntry(job, entry), nil
	}
	record := new(pb.Record)
	if err := g.Bus.Decode(ctx, message.Data, record); err != nil {
		return nil, err
	}
	run := record.GetRun()
	state := &pb.TrajectoryEntry_State{State: run.GetState(), Reason: run.GetReason()}
	return &pb.TrajectoryEntry{Time: run.GetUpdateTime(), Event: &pb.TrajectoryEntry_State_{State: state}}, nil
}

// ofEntry gives the public form of a journal's entry. Some have no event.
func ofEntry(job string, entry *pb.Entry) *pb.TrajectoryEntry {
	kind := pb.JobKind(pb.JobKind_value["JOB_KIND_"+strings.ToUpper(runs.JobKind(job))])
	line := &pb.TrajectoryEntry{Time: entry.GetTime(), Job: job, Role: runs.Roles[kind], Attempt: runs.JobAttempt(job)}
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
