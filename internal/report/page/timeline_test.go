package page

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

func second(n int) time.Time { return time.Unix(1e9+int64(n), 0) }

// story reads entries such as "3 1-plan reply" or "4 awaiting_plan_approval", which start with their second.
// Those from before second zero are inherited.
func story(text string) (entries []*pb.TrajectoryEntry) {
	for told := range strings.SplitSeq(text, ",") {
		words := strings.Fields(told)
		n, _ := strconv.Atoi(words[0])
		e, what := &pb.TrajectoryEntry{Time: timestamppb.New(second(n)), Inherited: n < 0}, words[len(words)-1]
		if entries = append(entries, e); len(words) == 2 {
			e.Event = &pb.TrajectoryEntry_State_{
				State: &pb.TrajectoryEntry_State{State: pb.RunState(pb.RunState_value["RUN_STATE_"+strings.ToUpper(what)])},
			}
			continue
		}
		job := strings.Split(words[1]+"-0", "-") // its number, kind and attempt
		attempt, _ := strconv.Atoi(job[2])
		e.Job, e.JobKind, e.Attempt = words[1], job[1], uint32(attempt)
		e.Role = map[string]string{"plan": "planner", "execute": "executor"}[e.GetJobKind()]
		switch what {
		case "prompt":
			e.Event = &pb.TrajectoryEntry_Prompt_{Prompt: &pb.TrajectoryEntry_Prompt{Text: "Do it"}}
		case "reply":
			call := &pb.TrajectoryEntry_ToolCall{Name: "run_command", Arguments: `{"command": "make"}`}
			e.Event = &pb.TrajectoryEntry_Reply_{Reply: &pb.TrajectoryEntry_Reply{ToolCalls: []*pb.TrajectoryEntry_ToolCall{call}}}
		case "result":
			e.Event = &pb.TrajectoryEntry_ToolResult_{ToolResult: &pb.TrajectoryEntry_ToolResult{Text: "made"}}
		case "note":
			e.Event = &pb.TrajectoryEntry_Note{Note: "noted"}
		default:
			e.Event = &pb.TrajectoryEntry_Work_{Work: pb.TrajectoryEntry_Work(pb.TrajectoryEntry_Work_value["WORK_"+strings.ToUpper(what)])}
		}
	}
	return entries
}

func chart(text string, now int) *timeline {
	t := newTimeline(&pb.Run{CreateTime: timestamppb.New(second(0)), Spec: &pb.RunSpec{Environment: &pb.Environment{Image: "any"}}})
	for _, entry := range story(text) {
		t.add(entry)
	}
	t.finish(second(now))
	return t
}

func TestTheTimelineAccountsForEveryMoment(t *testing.T) {
	for name, c := range map[string]struct{ story, want string }{
		"work and a gate": {
			`0 preparing, 1 1-prepare started, 5 1-prepare finished, 5 planning, 6 2-plan started,
			7 2-plan prompt, 9 2-plan reply, 10 2-plan finished,
			11 awaiting_plan_approval, 20 executing, 21 3-execute started, 21 3-execute prompt,
			22 3-execute note, 23 3-execute reply, 27 3-execute result,
			28 3-execute reply, 28 3-execute finished, 28 succeeded`,
			"Prepare: queued 0-1 sandbox 1-5; Plan: queued 5-6 own 6-7 model 7-9 own 9-10 queued 10-11; People: person " +
				"11-20; Execute: queued 20-21 model 21-23 sandbox 23-27 model 27-28",
		},
		"a worker dies in a command": {
			"0 1-execute started, 0 1-execute prompt, 2 1-execute reply, 30 1-execute started, 33 1-execute result, 34 " +
				"1-execute reply, 34 1-execute finished, 34 succeeded",
			"Execute: model 0-2 interrupted 2-30 sandbox 30-33 model 33-34",
		},
		"parked and handed back": {
			"0 1-plan started, 0 1-plan prompt, 2 1-plan parked, 10 1-plan started, 11 1-plan handed_back, 15 1-plan started, 16 1-plan parked",
			"Plan: model 0-2 parked 2-10 model 10-11 queued 11-15 model 15-16 parked 16-50",
		},
		"cancelled": {
			"0 1-plan started, 1 1-plan prompt, 9 cancelled, 10 1-plan cancelled, 11 cancelled",
			"Plan: own 0-1 interrupted 1-9",
		},
		"rejected":      {"0 awaiting_plan_approval, 7 rejected", "People: person 0-7"},
		"still at work": {"0 1-plan started, 1 1-plan prompt", "Plan: own 0-1 unrecorded 1-50"},
		"still waiting": {"0 needs_attention", "People: person 0-50"},
		"no worker":     {"0 preparing", "Next job: queued 0-50"},
		"a clock is behind": {
			"0 1-prepare started, 5 1-prepare finished, 3 2-plan started, 6 2-plan reply, 6 2-plan finished, 4 failed",
			"Prepare: sandbox 0-5; Plan: model 5-6",
		},
		"attempts": {
			`0 executing, 1 1-execute-2 started, 3 1-execute-2 reply, 4 2-execute-1 started,
			5 1-execute-2 finished, 6 3-check-2 started, 7 2-execute-1 reply,
			7 2-execute-1 finished, 9 3-check-2 finished, 10 4-deliver started, 11 4-deliver finished, 11 succeeded`,
			"Attempt 1: queued 0-4 model 4-7; Attempt 2: queued 0-1 model 1-3 sandbox 3-5 queued 5-6 sandbox 6-9; Deliver: queued 9-10 own 10-11",
		},
		"a fork": {
			"-90 4-execute prompt, -80 4-execute reply, -70 4-execute result, 0 awaiting_plan_approval, 3 executing, 3 " +
				"5-execute started, 4 5-execute reply, 4 5-execute finished, 4 succeeded",
			"People: person 0-3; Execute: model 3-4",
		},
	} {
		t.Run(name, func(t *testing.T) {
			var lanes []string
			for _, l := range chart(c.story, 50).Lanes {
				text := l.Name + ":"
				for _, s := range l.Spans {
					text += fmt.Sprintf(" %s %v-%v", s.Class, s.from.Sub(second(0)).Seconds(), s.to.Sub(second(0)).Seconds())
					require.False(t, s.Shortened)
				}
				lanes = append(lanes, text)
			}
			require.Equal(t, c.want, strings.Join(lanes, "; "))
		})
	}
}

func TestALongPauseIsDrawnShortAndCountedInFull(t *testing.T) {
	c := chart("0 1-prepare started, 10 1-prepare finished, 10 awaiting_plan_approval, 36010 executing, 36010 "+
		"2-check started, 36020 2-check finished, 36020 succeeded", 0)
	pause, after := c.Lanes[1].Spans[0], c.Lanes[2].Spans[0]
	require.True(t, pause.Shortened)
	require.InDelta(t, 100*4/24.0, pause.Width, 0.01)
	require.InDelta(t, 100, after.X+after.Width, 0.01)
	require.Equal(t, []total{{sandbox, 20 * time.Second}, {person, 10 * time.Hour}}, c.Totals())

	c = chart("0 1-check-1 started, 0 2-check-2 started, 1000 1-check-1 started, 1001 2-check-2 started, 1010 "+
		"1-check-1 finished, 1011 2-check-2 finished, 1011 succeeded", 0)
	for _, l := range c.Lanes {
		require.True(t, l.Spans[0].Shortened)
		require.InDelta(t, 100*10/15.0, l.Spans[1].Width, 0.01, "a pause that attempts share is taken out once")
	}
}

func TestAnOlderServersJobsGetTheirLanes(t *testing.T) {
	require.Equal(t, "Plan", laneOf(&pb.TrajectoryEntry{Job: "2-plan"}))
	require.Equal(t, "execute", jobKind(&pb.TrajectoryEntry{Job: "7-execute-2"}))
	require.Equal(t, "Deliver", laneOf(&pb.TrajectoryEntry{Job: "2-plan", JobKind: "publish"}))
}
