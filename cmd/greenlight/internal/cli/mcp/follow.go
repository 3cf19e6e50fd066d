package mcp

import (
	"context"
	"fmt"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/runs"
)

const (
	// defaultWait is under the minute after which many clients give a call up.
	defaultWait = 40 * time.Second
	longestWait = 10 * time.Minute
	// maxActivity is how many of the newest events a result tells of.
	maxActivity = 10
)

type waitArgs struct {
	WaitSeconds uint32 `json:"wait_seconds,omitempty" jsonschema:"how long to wait while the run works: from 1 to 600, or 40 unless given"`
}

func (w waitArgs) wait() time.Duration {
	if w.WaitSeconds == 0 {
		return defaultWait
	}
	return min(time.Duration(w.WaitSeconds)*time.Second, longestWait)
}

// follow waits until a run has ended or needs a person, or the time is up, and says where it stands. A call that is given up stops no run.
func (c *call) follow(ctx context.Context, id string, args waitArgs) (runStatus, error) {
	run, err := c.client.Find(ctx, id)
	if err != nil {
		return runStatus{}, fmt.Errorf("cannot read run %.40s: %w", id, err)
	}
	if !runs.Working(run) {
		return c.describe(ctx, run), nil
	}
	activity := c.watch(ctx, &pb.WatchRunRequest{RunId: run.GetId(), After: c.client.Found().GetWatchAfter()}, args.wait())
	run, err = c.client.Find(ctx, run.GetId()) // only this has the text of a gate
	if err != nil {
		return runStatus{}, fmt.Errorf("cannot read run %.40s: %w", id, err)
	}
	status := c.describe(ctx, run)
	if runs.Working(run) {
		status.Activity = activity[max(0, len(activity)-maxActivity):]
	}
	return status, nil
}

// watch passes a working run's events on as progress, and returns them.
func (c *call) watch(ctx context.Context, request *pb.WatchRunRequest, wait time.Duration) (activity []string) {
	ctx, stop := context.WithTimeout(ctx, wait)
	defer stop()
	events := make(chan *pb.WatchRunResponse)
	go func() {
		defer close(events)
		_ = c.client.Watch(ctx, request, events) // the read that follows reports a gateway that has gone
	}()
	for event := range events {
		if event.GetRun() != nil && !runs.Working(event.GetRun()) {
			break
		}
		line := fmt.Sprintf("%.200s", prose.Line(eventText(event)))
		if line == "" || len(activity) > 0 && line == activity[len(activity)-1] {
			continue
		}
		activity = append(activity, line)
		if token := c.request.Params.GetProgressToken(); token != nil {
			progress := &sdk.ProgressNotificationParams{ProgressToken: token, Progress: float64(len(activity)), Message: line}
			_ = c.request.Session.NotifyProgress(ctx, progress) // the result does not depend on it
		}
	}
	return activity
}

func eventText(event *pb.WatchRunResponse) string {
	switch event := event.GetEvent().(type) {
	case *pb.WatchRunResponse_Run:
		return report.StateName(event.Run.GetState())
	case *pb.WatchRunResponse_Note:
		return event.Note.GetText()
	case *pb.WatchRunResponse_ToolUse:
		return event.ToolUse.GetName() + " " + event.ToolUse.GetSubject()
	case *pb.WatchRunResponse_Step:
		return fmt.Sprintf("step %d: %s", event.Step.GetNumber(), event.Step.GetSummary())
	}
	return ""
}
