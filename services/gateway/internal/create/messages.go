package create

import (
	"context"
	"slices"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// guidanceAt is all that people had said to a run by a moment. A fork's own messages count from 1 again,
// so its parent's become guidance, and are marked as inherited in the conversation.
func guidanceAt(ctx context.Context, history History, at moment) ([]string, error) {
	count := len(at.record.GetRun().GetMessages())
	for _, entry := range at.entries {
		prompt := entry.GetPrompt()
		if prompt.GetMessageNumber() > 0 && !prompt.GetMessageInherited() {
			count = max(count, int(prompt.GetMessageNumber()))
			prompt.MessageInherited = true
		}
	}
	guidance := slices.Clone(at.record.GetGuidance())
	if count == 0 {
		return guidance, nil
	}
	newest, _, err := history.Load(ctx, at.record.GetRun().GetId())
	if err != nil {
		return nil, err
	}
	messages := newest.GetRun().GetMessages()
	for _, message := range messages[:min(count, len(messages))] {
		guidance = append(guidance, asGuidance(message))
	}
	return guidance, nil
}

func asGuidance(message *pb.UserMessage) string {
	if message.GetQuestion() == "" {
		return message.GetText()
	}
	return message.GetText() + "\n(That answers: " + message.GetQuestion() + ")"
}
