package batch

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/greenlight/greenlight/internal/project"
	"github.com/greenlight/greenlight/internal/prose"
)

const (
	maxTasks = 10_000
	// maxLine leaves room for an instance's lists of tests.
	maxLine = 16 << 20
	// maxProblems stops the reading of what is no file of tasks at all.
	maxProblems = 100
)

// Problems are what is wrong with lines, by their numbers.
type Problems map[int]error

// Err names them all, in order. It is nil if there are none.
func (p Problems) Err(file string) error {
	if len(p) == 0 {
		return nil
	}
	lines := []string{fmt.Sprintf("%s has %s, so no task was started:", file, prose.Count(len(p), "bad line"))}
	for _, n := range slices.Sorted(maps.Keys(p)) {
		lines = append(lines, fmt.Sprintf("  line %d: %s", n, prose.Line(p[n].Error())))
	}
	return errors.New(strings.Join(lines, "\n"))
}

// Read gives the tasks of the good lines, each on top of the defaults, and what is wrong with the others.
func Read(r io.Reader, defaults project.Task) (tasks []*Task, problems Problems, err error) {
	lines := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, maxLine)
	problems = Problems{}
	seen := map[string]int{}
	n := 1
	for ; lines.Scan(); n++ {
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF"))) // files that were joined keep their marks
		if len(line) == 0 {
			continue
		}
		if len(problems) == maxProblems {
			problems[n] = fmt.Errorf("not read, nor any after it, as %d lines are bad already", maxProblems)
			return tasks, problems, nil
		}
		if len(tasks) == maxTasks {
			return nil, nil, fmt.Errorf("it has more than the limit of %d tasks; split it", maxTasks)
		}
		task, err := readLine(line, defaults)
		switch {
		case err != nil && len(seen)+len(problems) == 0 && (line[0] == '[' || string(line) == "{"):
			return nil, nil, fmt.Errorf("line %d: each task must be one object on one line; "+
				"convert the file with `jq -c '.[]'` if it is a list, or else `jq -c .`", n)
		case err != nil:
			problems[n] = err
		case seen[task.ID] > 0:
			problems[n] = fmt.Errorf("line %d has the same id, %s; give each task an id of its own", seen[task.ID], task.ID)
		default:
			task.Line = n
			seen[task.ID] = n
			tasks = append(tasks, task)
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		problems[n] = fmt.Errorf("it is over the limit of %d MiB; the lines after it were not read", maxLine>>20)
		return tasks, problems, nil
	}
	err = lines.Err()
	if err == nil && len(tasks)+len(problems) == 0 {
		err = errors.New(`it has no tasks; write one on each line, as in {"id": "typos", "task": "Fix the typos"}`)
	}
	return tasks, problems, err
}

func readLine(line []byte, defaults project.Task) (task *Task, err error) {
	var fields map[string]any
	err = json.Unmarshal(line, &fields)
	switch {
	case !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0:
		return nil, errors.New("it is not UTF-8 text; save the file in that encoding")
	case line[0] != '{':
		return nil, errors.New(`it is not a JSON object, such as {"task": "Fix the typos"}`)
	case err != nil && bytes.Contains(line, []byte("}\r{")):
		return nil, errors.New("its lines end in CR alone; save the file with LF or CRLF")
	case err != nil:
		return nil, fmt.Errorf("it is not JSON: %w", err)
	}
	if _, isInstance := fields["instance_id"]; isInstance {
		return readInstance(fields, defaults)
	}
	task = &Task{Content: digest(fields)}
	task.Task, err = project.ParseTask(line, defaults)
	if task.ID == "" {
		task.ID = task.Content[:10]
	}
	return task, err
}
