package page

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/journal"
	"github.com/greenlight/greenlight/internal/prose"
)

// What the page shows of a trajectory. Each turn counts as turnBytes more than its text, for its markup.
const (
	maxTranscript = 2 << 20
	turnBytes     = 200
)

// A transcript is what was said in each job.
type transcript struct {
	Jobs []*conversation
	// Omitted counts the turns past maxTranscript.
	Omitted int

	bytes int
}

// A conversation is one job's part of the transcript.
type conversation struct {
	Job, Role string
	Attempt   uint32
	Inherited bool
	Usage     *pb.Usage
	Turns     []*turn

	started bool
	// pending are the calls that await results, which come in the same order.
	pending []*turn
}

// A turn is a "prompt", a "reply", a "note", or a "call" with its result.
type turn struct {
	Class, Label, Subject, Text, Result string
	Failed                              bool
}

func (t *transcript) add(entry *pb.TrajectoryEntry) {
	if entry.GetJob() == "" {
		return
	}
	j := t.conversationOf(entry)
	prompt := entry.GetPrompt()
	reply := entry.GetReply()
	result := entry.GetToolResult()
	switch {
	case entry.GetWork() == pb.TrajectoryEntry_WORK_STARTED:
		if j.started {
			t.say(j, &turn{Class: "note", Text: "a worker took the job up again"})
		}
		j.started = true
	case entry.GetNote() != "":
		t.say(j, &turn{Class: "note", Text: entry.GetNote()})
	case prompt.GetSystem():
		t.say(j, &turn{Class: "prompt", Label: "System prompt", Text: prompt.GetText()})
	case prompt != nil:
		t.say(j, &turn{Class: "prompt", Label: "Prompt", Subject: Title(prompt.GetText()), Text: prompt.GetText()})
	case reply != nil:
		j.Usage = journal.Sum(j.Usage, reply.GetUsage())
		j.pending = nil
		if strings.TrimSpace(reply.GetText()) != "" {
			t.say(j, &turn{Class: "reply", Text: reply.GetText()})
		}
		for _, call := range reply.GetToolCalls() {
			subject, text := arguments(call.GetArguments())
			said := t.say(j, &turn{Class: "call", Label: Title(call.GetName()), Subject: Title(subject), Text: text})
			j.pending = append(j.pending, said)
		}
	case result != nil && len(j.pending) == 0: // the call was an earlier job's
		t.say(j, &turn{Class: "prompt", Label: "Result", Subject: Title(result.GetText()), Text: result.GetText()})
	case result != nil:
		if call := j.pending[0]; call != nil {
			call.Result = clip(result.GetText())
			call.Failed = result.GetFailed()
			t.bytes += len(call.Result)
		}
		j.pending = j.pending[1:]
	}
}

// conversationOf starts one for a job's first entry.
func (t *transcript) conversationOf(entry *pb.TrajectoryEntry) *conversation {
	for _, j := range t.Jobs {
		if j.Job == entry.GetJob() {
			return j
		}
	}
	j := &conversation{Job: entry.GetJob(), Role: entry.GetRole(), Attempt: entry.GetAttempt(), Inherited: entry.GetInherited()}
	t.Jobs = append(t.Jobs, j)
	return j
}

// say adds a turn and returns it, or nil if the transcript is full.
func (t *transcript) say(j *conversation, said *turn) *turn {
	if t.bytes >= maxTranscript {
		t.Omitted++
		return nil
	}
	said.Subject = strings.Clone(said.Subject)
	said.Text = clip(said.Text)
	j.Turns = append(j.Turns, said)
	t.bytes += turnBytes + len(said.Text)
	return said
}

// arguments sets out a call's JSON so that code in it reads as code, and picks what the call is about.
func arguments(raw string) (subject, text string) {
	var fields map[string]json.RawMessage
	if json.Unmarshal([]byte(raw), &fields) != nil {
		return "", raw
	}
	var lines []string
	values := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		value := string(fields[name])
		_ = json.Unmarshal(fields[name], &value) // what is no string stays JSON
		values[name] = value
		if strings.Contains(value, "\n") {
			lines = append(lines, name+":\n  "+strings.ReplaceAll(strings.TrimSuffix(value, "\n"), "\n", "\n  "))
		} else {
			lines = append(lines, name+": "+value)
		}
	}
	return cmp.Or(values["command"], values["pattern"], values["path"], values["glob"], values["summary"]), strings.Join(lines, "\n")
}

// Said reports whether there is anything to show.
func (t *transcript) Said() bool { return t.bytes > 0 }

// Calls counts the job's model calls, in words.
func (j *conversation) Calls() string { return prose.Count(int(j.Usage.GetModelCalls()), "call") }
