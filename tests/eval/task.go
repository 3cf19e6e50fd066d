package main

import (
	"context"
	"embed"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"golang.org/x/tools/txtar"

	"github.com/greenlight/greenlight/internal/git"
)

//go:embed tasks
var taskFiles embed.FS

// A task is a txtar file. Its comment is what to do; "ask …" and "review" choose those commands.
//
//	generate.sh        writes more files, and is then removed
//	change/…           a second commit, to review
//	hidden/accept.sh   exits 0 on a solution, with the other hidden files laid over it
//	hidden/answer      patterns, of which an answer must match all
type task struct {
	name, text            string
	files, change, hidden map[string]string
}

func readTasks(only *regexp.Regexp) (tasks []task) {
	entries, _ := taskFiles.ReadDir("tasks")
	for _, entry := range entries {
		data, _ := taskFiles.ReadFile("tasks/" + entry.Name())
		archive := txtar.Parse(data)
		t := task{
			name:   strings.TrimSuffix(entry.Name(), ".txtar"),
			text:   strings.TrimSpace(string(archive.Comment)),
			files:  map[string]string{},
			change: map[string]string{},
			hidden: map[string]string{},
		}
		for _, file := range archive.Files {
			if name, hidden := strings.CutPrefix(file.Name, "hidden/"); hidden {
				t.hidden[name] = string(file.Data)
			} else if name, later := strings.CutPrefix(file.Name, "change/"); later {
				t.change[name] = string(file.Data)
			} else {
				t.files[file.Name] = string(file.Data)
			}
		}
		if only.MatchString(t.name) {
			tasks = append(tasks, t)
		}
	}
	return tasks
}

func (t task) arguments() []string {
	if question, asks := strings.CutPrefix(t.text, "ask "); asks {
		return []string{"ask", question}
	}
	if t.text == "review" {
		return []string{"review", "HEAD~1..HEAD"}
	}
	return []string{"run", t.text, "--branch", "solution"}
}

// create makes the task's repository.
func (t task) create(ctx context.Context, dir string) (git.Repo, error) {
	repo := git.Repo{Dir: dir}.Isolated().As("Eval", "eval@localhost", time.Unix(1e9, 0))
	err := write(dir, t.files)
	if err == nil && t.files["generate.sh"] != "" {
		generate := exec.CommandContext(ctx, "sh", "-ec", ". ./generate.sh; rm generate.sh")
		generate.Dir = dir
		err = generate.Run()
	}
	run := func(args ...string) {
		if err == nil {
			_, err = repo.Run(ctx, args...)
		}
	}
	run("init", "--initial-branch=main")
	run("add", "--all")
	run("commit", "-m", "Start")
	if err == nil && len(t.change) > 0 {
		err = write(dir, t.change)
		run("commit", "--all", "-m", "Count downloads, and stream them")
	}
	return repo, err
}

func write(dir string, files map[string]string) (err error) {
	for name, content := range files {
		name = filepath.Join(dir, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(content), 0o644))
	}
	return err
}
