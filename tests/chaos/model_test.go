package chaos

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/modeltest"
)

// The model answers from the conversation alone, so a call that is repeated gets the same reply.
// Its commands append to a file: one that lands twice, or not at all, changes the tree.
type model struct {
	url string
	// failing is a status to answer with, or -1 to hang up.
	failing atomic.Int32
	// think, if set, runs in place of the usual short wait.
	think atomic.Pointer[func(call, *http.Request)]
	// signals holds a *signal for each steered task.
	signals sync.Map

	mu    sync.Mutex
	calls map[string][]call
}

// A call is one that the model took, and so one that is paid for.
type call struct {
	task, role, caller string
	plan, turn         int
	time               time.Time
	// fedBack is set for the calls that follow a person's feedback.
	fedBack bool
}

func (c call) String() string {
	text := fmt.Sprintf("%s of plan %d, turn %d", c.role, c.plan, c.turn)
	if c.fedBack {
		text += ", after feedback"
	}
	return text
}

func newModel(tb testing.TB) *model {
	m := &model{calls: map[string][]call{}}
	server := httptest.NewServer(m)
	tb.Cleanup(server.Close)
	m.url = server.URL
	return m
}

func (m *model) callsOf(task string) []call {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.calls[task])
}

var taskName = regexp.MustCompile(`task-\d+-(once|refreshed|corrected|steered|twice|paired-twice)`)

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	status := int(m.failing.Load())
	if status < 0 {
		panic(http.ErrAbortHandler)
	}
	if status > 0 {
		http.Error(w, "try later", status)
		return
	}
	modeltest.Func(func(request modeltest.Request) modeltest.Reply {
		c := call{
			task:   taskName.FindString(request.Text()),
			role:   request.Role,
			caller: strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "),
			plan:   1,
			time:   time.Now(),
		}
		c.task = cmp.Or(forkName.FindString(request.Text()), c.task)
		if strings.Contains(request.Text(), "The first try.") && (c.role == "planner" || strings.Contains(request.Text(), "The second try.")) {
			c.plan = 2
		}
		c.fedBack = strings.Contains(request.Text(), feedback)
		if name := followUpName.FindString(request.Text()); name != "" {
			c.task, c.plan = name, 1
		}
		for _, message := range request.Messages {
			if message.Role == "assistant" {
				c.turn++
			}
		}
		m.mu.Lock()
		m.calls[c.task] = append(m.calls[c.task], c)
		m.mu.Unlock()
		if think := m.think.Load(); think != nil {
			(*think)(c, r)
		} else {
			_ = bus.Sleep(r.Context(), 150*time.Millisecond)
		}
		if isSteered(c.task) {
			return m.steeredReply(c, request, r)
		}
		return reply(c)
	}).ServeHTTP(w, r)
}

const summary = "It is written."

// reply takes a task that ends in "twice" through a red check and a second plan.
func reply(c call) modeltest.Reply {
	word := "done"
	if strings.HasSuffix(c.task, "twice") && c.plan == 1 {
		word = "half"
	}
	replies := map[string][]modeltest.Reply{
		"planner": {
			modeltest.Use("read_file", "path", "log"),
			modeltest.Plan([]string{"The first try.", "The second try."}[c.plan-1], modeltest.Step("Write", "log")),
		},
		"executor": {
			modeltest.Command("echo one >> log; sleep 0.2"),
			modeltest.Command("echo two >> log; echo unapproved >> other"),
			modeltest.Command("sleep 0.2; echo " + word + " >> log"),
			modeltest.Finish("done", "Wrote."),
		},
		"reviewer": {modeltest.Review(true)},
		"summary":  {{Content: summary}},
	}[c.role]
	if c.role == "executor" && forkName.MatchString(c.task) {
		replies = append(replies, forkReplies...)
	}
	if c.role == "executor" && c.fedBack {
		replies = append(replies, feedbackReplies...)
	}
	if c.turn >= len(replies) {
		return modeltest.Reply{Status: http.StatusBadRequest, Content: "no reply for " + c.String()}
	}
	return replies[c.turn]
}
