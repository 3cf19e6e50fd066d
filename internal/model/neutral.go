package model

import (
	"cmp"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// Neutralize makes a conversation fit for another model or provider, in place. It takes out the reasoning,
// which the other may refuse, and what was learnt of tokens and the window. It gives the calls ids that every API takes.
func Neutralize(entries []*pb.Entry) {
	ids := map[string]string{}
	for _, entry := range entries {
		switch body := entry.GetBody().(type) {
		case *pb.Entry_Compaction:
			body.Compaction.Window = 0
		case *pb.Entry_Reply:
			body.Reply = &pb.Reply{Text: body.Reply.GetText(), Calls: body.Reply.GetCalls(), CutOff: body.Reply.GetCutOff()}
			for _, call := range body.Reply.GetCalls() {
				ids[call.GetId()] = newCallID()
				call.Id, call.Extra = ids[call.GetId()], nil
			}
		case *pb.Entry_ToolResult:
			result := body.ToolResult
			result.CallId = cmp.Or(ids[result.GetCallId()], result.GetCallId())
		}
	}
}
