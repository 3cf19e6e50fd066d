package agent_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/agent"
	"github.com/greenlight/greenlight/internal/journal"
	"github.com/greenlight/greenlight/internal/model"
	"github.com/greenlight/greenlight/internal/model/anthropic"
	"github.com/greenlight/greenlight/internal/model/openai"
	"github.com/greenlight/greenlight/internal/modeltest"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/testbed"
)

type replies = []modeltest.Reply

var done = modeltest.Use("finish_step")

// echo calls the tool whose result is the given text.
func echo(text string) modeltest.Reply { return modeltest.Use("echo", "text", text) }

// printLines calls the tool whose result is so many lines about a path.
func printLines(path string, count int) modeltest.Reply {
	return modeltest.Use("print_lines", "path", path, "count", count)
}

// together is one reply with the calls of several.
func together(each ...modeltest.Reply) modeltest.Reply {
	var all modeltest.Reply
	for _, reply := range each {
		all.Calls = append(all.Calls, reply.Calls...)
	}
	return all
}

// A fixture is a job with its journal in NATS, a scripted model over HTTP, and a few tools.
// A test may change any of its fields before it calls run.
type fixture struct {
	*testing.T
	model    *modeltest.Model
	routes   *http.ServeMux
	endpoint model.Endpoint
	work     *queue.Work
	spec     *pb.RunSpec
	brief    agent.Brief
	// conversation is that of the latest run.
	conversation *agent.Conversation
	// echoed is what the tool echo was called with.
	echoed []string
	// asks offers the tool ask_user.
	asks bool
}

func newFixture(t *testing.T, script ...modeltest.Reply) *fixture {
	t.Parallel()
	f := &fixture{T: t, model: modeltest.New(modeltest.Script{Executor: script}), routes: http.NewServeMux()}
	f.routes.Handle("/", f.model)
	server := httptest.NewServer(f.routes)
	t.Cleanup(server.Close)
	f.endpoint = model.Endpoint{BaseURL: server.URL, APIKey: "the-key"}

	limits := &pb.Limits{MaxModelCalls: 1000, MaxTokens: 1e9}
	f.spec = &pb.RunSpec{Task: "Greet.", Model: modeltest.Name, Limits: limits}
	job := &pb.Job{RunId: "run", Id: "1-execute", Kind: pb.JobKind_JOB_KIND_EXECUTE, Budget: limits}
	f.work = &queue.Work{Bus: testbed.Bus(t), Record: &pb.Record{Run: &pb.Run{Id: "run", Spec: f.spec}, Job: job}}
	f.brief = agent.Brief{System: "You carry out plans.", Task: f.spec.GetTask(), Tools: f.tools()}
	return f
}

func (f *fixture) tools() []agent.Tool {
	type echoArgs struct {
		Text string `json:"text"`
	}
	type linesArgs struct {
		Path  string `json:"path"`
		Count int    `json:"count"`
	}
	return []agent.Tool{
		agent.NewTool("echo", "", func(_ context.Context, args echoArgs) (*pb.ToolResult, error) {
			f.echoed = append(f.echoed, args.Text)
			return agent.Text("%s", args.Text), nil
		}),
		agent.NewTool("print_lines", "", func(_ context.Context, args linesArgs) (*pb.ToolResult, error) {
			return agent.Text("%s", strings.Repeat("a line of "+args.Path+"\n", args.Count)), nil
		}),
		agent.NewTool("finish_step", "", func(context.Context, struct{}) (*pb.ToolResult, error) {
			return nil, agent.ErrFinished
		}),
	}
}

// addTool offers a tool that takes no arguments.
func (f *fixture) addTool(name string, run func() (*pb.ToolResult, error)) {
	tool := agent.NewTool(name, "", func(context.Context, struct{}) (*pb.ToolResult, error) { return run() })
	f.brief.Tools = append(f.brief.Tools, tool)
}

// run is one worker's turn at the job. It knows only what the journal holds.
func (f *fixture) run(ctx context.Context) (answer string, err error) {
	f.Helper()
	f.work.Journal, err = journal.Read(ctx, f.work.Bus, f.work.Job())
	require.NoError(f, err)
	var provider model.Provider = openai.New(f.endpoint)
	if f.endpoint.API == model.Messages {
		provider = anthropic.New(f.endpoint)
	}
	conversation, err := agent.Open(ctx, f.work, model.New(f.endpoint, provider))
	require.NoError(f, err)
	f.conversation = conversation
	brief := f.brief
	if f.asks {
		brief.Tools = append(slices.Clip(brief.Tools), conversation.AskUser())
	}
	return conversation.Run(ctx, brief)
}

// finishes runs the job, and expects it to reach its end.
func (f *fixture) finishes() {
	f.Helper()
	_, err := f.run(f.Context())
	require.NoError(f, err)
}

// stops runs the job, expects it to stop for a person, and returns the reason.
func (f *fixture) stops(cause pb.Cause) string {
	f.Helper()
	_, err := f.run(f.Context())
	stop := queue.Stopped(f.Context(), err)
	require.Equal(f, cause, stop.GetCause(), "the error: %v", err)
	return stop.GetReason()
}

// nextJob carries the conversation on in a new job, as when a person continues the run.
func (f *fixture) nextJob() *pb.Job {
	job := proto.CloneOf(f.work.Job())
	job.Resumes = append(job.Resumes, job.GetId())
	job.Id = fmt.Sprintf("%d-execute", len(job.GetResumes())+1)
	f.work.Record.Job = job
	return job
}

func (f *fixture) requests() []modeltest.Request { return f.model.Requests("") }

func (f *fixture) lastRequest() modeltest.Request {
	f.Helper()
	requests := f.requests()
	require.NotEmpty(f, requests)
	return requests[len(requests)-1]
}

// told is all that the last request held.
func (f *fixture) told() string { return f.lastRequest().Text() }

// toolResults are those in the last request.
func (f *fixture) toolResults() []string {
	var results []string
	for _, message := range f.lastRequest().Messages {
		if message.ToolCallID != "" {
			results = append(results, message.Content)
		}
	}
	return results
}

// compactions counts those in the job's journal.
func (f *fixture) compactions() int {
	count := 0
	for _, entry := range f.work.Journal.Entries() {
		if entry.GetCompaction() != nil {
			count++
		}
	}
	return count
}
