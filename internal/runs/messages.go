package runs

import (
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// TalksToModel reports whether a job has a conversation, which a person's message can join.
func TalksToModel(job *pb.Job) bool { return Roles[job.GetKind()] != "" }

// TakesMessages reports whether a run is one that could be told something.
func TakesMessages(run *pb.Run) bool {
	return Working(run) && CallsModels(run.GetSpec()) && run.GetState() != pb.RunState_RUN_STATE_DELIVERING
}

// Unread are the messages that no model which could act on them has read, in the jobs that have ended.
func Unread(run *pb.Run) []*pb.UserMessage {
	messages := run.GetMessages()
	return messages[min(int(run.GetMessagesRead()), len(messages)):]
}
