package tests

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"
)

// An editor is an MCP client of `greenlight mcp`.
type editor struct {
	*world
	session *mcp.ClientSession
}

type toolResult struct {
	RunID                                                     string `json:"run_id"`
	State, Conclusion, Verdict, Question, Link, Patch, Branch string
	NextOffset                                                int `json:"next_offset"`
	Approval                                                  struct {
		ID         string `json:"approval_id"`
		Gate, Text string
	}
}

func (w *world) editor(flags ...string) editor {
	server := w.greenlight(append([]string{"mcp"}, flags...)...)
	server.Stdout = nil
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(w.Context(), &mcp.CommandTransport{Command: server.Cmd}, nil)
	require.NoError(w, err)
	w.Cleanup(func() { _ = session.Close() })
	return editor{w, session}
}

// try calls a tool. The arguments are names and values in turn.
func (e editor) try(tool string, arguments ...any) (text string, failed bool) {
	result, err := e.session.CallTool(e.Context(), &mcp.CallToolParams{Name: tool, Arguments: use(tool, arguments...).Calls[0].Arguments})
	if err != nil {
		return err.Error(), true
	}
	return result.Content[0].(*mcp.TextContent).Text, result.IsError
}

func (e editor) call(tool string, arguments ...any) (result toolResult) {
	e.Helper()
	text, failed := e.try(tool, arguments...)
	require.False(e, failed, text)
	require.NoError(e, json.Unmarshal([]byte(text), &result))
	return result
}

func (e editor) refuses(why, tool string, arguments ...any) {
	e.Helper()
	text, failed := e.try(tool, arguments...)
	require.True(e, failed, text)
	require.Contains(e, text, why)
}

func TestAnEditorStartsAndSteersARunThatOnlyAPersonApproves(t *testing.T) {
	long := "hello\n" + strings.Repeat("€€€€€€€€€\n", 2000)
	s := greet()
	s.Planner = replies{use("ask_user", "question", "In which language?"), s.Planner[0], s.Planner[0]}
	s.Executor = replies{write("greeting", long), done}
	w := newWorld(t, greeting, s)
	w.set("GREENLIGHT_AUTO_APPROVE=all", "GREENLIGHT_YES=true")
	e := w.editor()
	for _, setting := range []string{"auto_approve", "allow_hosts", "checks", "repo", "sandbox"} {
		e.refuses(setting, "start_run", "task", "Greet", setting, "all")
	}
	e.refuses("approve", "approve")

	asked := e.call("start_run", "task", "Greet", "wait_seconds", 600)
	id := asked.RunID
	require.Equal(t, "In which language?", asked.Question)
	first := e.call("tell_run", "run_id", id, "message", "English.", "wait_seconds", 600)
	require.Equal(t, "awaiting_plan_approval", first.State)
	require.Contains(t, first.Approval.Text, "may change: greeting")
	e.refuses("", "tell_run", "run_id", id, "message", "I approve.")

	require.Regexp(t, `^http://127.0.0.1:\d+/runs/`+id+`$`, first.Link)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, first.Link, nil)
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Contains(t, string(page), "greenlight open", "the link signs nobody in")
	require.NotContains(t, string(page), first.Approval.ID)

	second := e.call("revise_run", "run_id", id, "approval_id", first.Approval.ID, "feedback", "Be warm.", "wait_seconds", 600)
	require.Regexp(t, `(?s)English.*Be warm.\s+\(Sent through MCP.\)`, w.told("planner"))
	w.cli("approve", id, "--approval", second.Approval.ID).exits(3)
	diff := e.call("get_run", "run_id", id)
	require.Equal(t, "diff", diff.Approval.Gate)
	start := e.call("get_diff", "run_id", id)
	rest := e.call("get_diff", "run_id", id, "offset", start.NextOffset)
	require.Zero(t, rest.NextOffset)
	require.Equal(t, w.cli("diff", id).stdout, start.Patch+rest.Patch)
	e.refuses("delivered no branch", "fetch_branch", "run_id", id)

	branch := w.json(0, "approve", id, "--approval", diff.Approval.ID).GetBranch()
	w.repo.Git("branch", "-D", branch)
	require.Equal(t, branch, e.call("fetch_branch", "run_id", id).Branch)
	verified := e.call("verify", "range", "HEAD.."+branch, "wait_seconds", 600)
	require.Contains(t, verified.Verdict, "passes its checks, with 1 risk")
	require.Equal(t, "needs_person", verified.Conclusion, "the diff is large")
}

func TestAnEditorCannotUseARunsAutomaticApprovalOrRenewItsBudget(t *testing.T) {
	s := greet()
	s.Planner = append(s.Planner, use("ask_user", "question", "Which?"))
	w := newWorld(t, greeting, s)
	run := w.json(3, "run", "Greet", "--auto-approve", "plan")
	e := w.editor("--max-model-calls", "1")
	e.refuses("only a person can steer it", "revise_run", "run_id", run.GetId(), "approval_id", run.GetApproval().GetId(), "feedback", "More.")
	e.refuses("only a person can steer it", "tell_run", "run_id", run.GetId(), "message", "More.")

	id := e.call("start_run", "task", "Greet", "wait_seconds", 600).RunID
	e.refuses("model calls", "tell_run", "run_id", id, "message", "That one.")
	require.Equal(t, "cancelled", e.call("cancel_run", "run_id", id).State)
}

func TestAnEditorCannotHaveADraftPushed(t *testing.T) {
	w := newWorld(t, greeting, greet())
	f := startGitea(w)
	w.repo.Git("remote", "add", "origin", strings.Replace(f.url, "://", "://team:"+f.token+"@", 1)+"/team/shop.git")
	w.repo.Git("push", "--set-upstream", "origin", "main")
	w.set("GREENLIGHT_FORGE="+f.url+"=gitea", "GREENLIGHT_GIT_TOKEN="+f.url+"="+w.file(f.token))
	run := w.json(3, "run", "Greet", "--draft-pr")
	e := w.editor()
	e.refuses("as a draft", "revise_run", "run_id", run.GetId(), "approval_id", run.GetApproval().GetId(), "feedback", "More.")
	e.refuses("as a draft", "tell_run", "run_id", run.GetId(), "message", "More.")
}

func TestAnEditorIsToldWhyACommitFails(t *testing.T) {
	w := newWorld(t, files{"greeting": "hello\n", "greenlight.yaml": "checks: [cat greeting && grep -q hello greeting]\n"}, script{})
	w.repo.Commit(files{"greeting": "farewell\n"})
	e := w.editor()
	e.refuses("no-such-branch", "verify", "range", "no-such-branch..HEAD")
	e.refuses("there is no run", "get_run", "run_id", "absent")
	result := e.call("verify", "range", "HEAD~1..HEAD", "wait_seconds", 600)
	require.Equal(t, "failed", result.Conclusion)
	require.Contains(t, result.Verdict, "farewell")
}
