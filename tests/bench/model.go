package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/greenlight/greenlight/internal/modeltest"
)

// A job is one task for the model: it plans, makes so many calls, and finishes.
type job struct {
	task  string
	calls int
	// call gives the tool and the arguments of the nth.
	call func(n int) (string, object)
	// latency is how long each reply to the executor takes. hold, if set, runs before one.
	latency time.Duration
	hold    func(turn int)

	mu sync.Mutex
	// asked is when each of the executor's requests had been read, and answered when its reply began.
	asked, answered []time.Time
}

type object = map[string]any

// cat is the call that is measured: 2 KB of output, from another file each time.
func cat(n int) (string, object) {
	return "run_command", object{"command": fmt.Sprintf("cat data/0/%d", n%100)}
}

// gaps are the times from a reply to the next request. The first is left out, as it waits for the sandbox.
func (j *job) gaps() (all []time.Duration) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.asked) != j.calls+1 {
		log.Panicf("%s made %d requests, not %d", j.task, len(j.asked), j.calls+1)
	}
	for n := 1; n < j.calls; n++ {
		all = append(all, j.asked[n+1].Sub(j.answered[n]))
	}
	return all
}

var (
	jobs     sync.Map
	jobCount atomic.Int64
	taskName = regexp.MustCompile(`bench-\d{6}`)
)

func newJob(calls int, call func(int) (string, object)) *job {
	j := &job{task: fmt.Sprintf("bench-%06d", jobCount.Add(1)), calls: calls, call: call}
	jobs.Store(j.task, j)
	return j
}

// model decodes no request, so that it costs next to nothing.
func model(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		modeltest.ServeModels(w, r)
		return
	}
	body := make([]byte, r.ContentLength)
	_, err := io.ReadFull(r.Body, body)
	arrived := time.Now()
	found, known := jobs.Load(string(taskName.Find(body)))
	if err != nil || !known {
		http.Error(w, "no such task", http.StatusBadRequest)
		return
	}
	j := found.(*job)
	offers := func(tool string) bool { return bytes.Contains(body, []byte(`"`+tool+`"`)) }
	mini := r.Header.Get("Authorization") == "Bearer mini"
	var name string
	var arguments object
	switch {
	case mini || offers("finish_step"):
		name, arguments = j.turn(arrived, mini)
	case offers("submit_plan"):
		name, arguments = "submit_plan", object{"summary": "Work.", "steps": []object{{"title": "Work", "paths": []string{"log", "new/*"}}}}
	case offers("submit_review"):
		name, arguments = "submit_review", object{"approve": true, "findings": []string{}}
	}
	message := object{"role": "assistant", "content": "Done."}
	if name != "" {
		text, _ := json.Marshal(arguments)
		message["tool_calls"] = []object{
			{"id": fmt.Sprint("call_", arrived.UnixNano()), "type": "function", "function": object{"name": name, "arguments": string(text)}},
		}
	}
	usage := object{"prompt_tokens": len(body) / 4, "completion_tokens": 20, "total_tokens": len(body)/4 + 20}
	if bytes.Contains(body, []byte(`"stream":true`)) {
		sendChunks(w, message, usage)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(object{"choices": []object{{"index": 0, "finish_reason": "stop", "message": message}}, "usage": usage})
}

// sendChunks sends a message as a stream, all at once.
func sendChunks(w http.ResponseWriter, message, usage object) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, chunk := range []object{
		{"choices": []object{{"index": 0, "delta": message}}},
		{"choices": []object{{"index": 0, "delta": object{}, "finish_reason": "stop"}}},
		{"choices": []object{}, "usage": usage},
	} {
		fmt.Fprintf(w, "data: %s\n\n", must(json.Marshal(chunk)))
	}
	fmt.Fprint(w, "data: [DONE]\n\n")
}

func (j *job) turn(arrived time.Time, mini bool) (name string, arguments object) {
	j.mu.Lock()
	n := len(j.asked)
	j.asked = append(j.asked, arrived)
	j.mu.Unlock()
	time.Sleep(j.latency)
	if j.hold != nil {
		j.hold(n)
	}
	switch {
	case n == 0: // there must be something to check and deliver
		name, arguments = "run_command", object{"command": "echo done > log"}
	case n < j.calls:
		name, arguments = j.call(n)
	case mini:
		arguments = object{"command": "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"}
	default:
		name, arguments = "finish_step", object{"outcome": "done", "summary": "Worked."}
	}
	if mini {
		name = "bash"
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.answered = append(j.answered, time.Now())
	return name, arguments
}
