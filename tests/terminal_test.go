package tests

import (
	"io"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/require"
)

// atTerminal starts greenlight on a pseudo-terminal, with its standard output piped, and returns its keyboard.
func (w *world) atTerminal(args ...string) (*process, func(keys string)) {
	p := w.command(program, args...)
	press := w.attachTerminal(p)
	return p.start(), press
}

// attachTerminal gives a process a terminal of its own for standard input and error, and returns the keyboard.
func (w *world) attachTerminal(p *process) func(keys string) {
	screen, tty, err := pty.Open()
	require.NoError(w, err)
	w.Cleanup(func() { _, _ = tty.Close(), screen.Close() })
	p.Stdin, p.Stderr, p.Env = tty, tty, append(p.Env, "TERM=xterm-256color")
	p.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	copied := make(chan struct{})
	go func() {
		_, _ = io.Copy(&p.stderr, screen) // it ends once nobody has the terminal open
		close(copied)
	}()
	p.drain = func() {
		_ = tty.Close()
		<-copied
	}
	return func(keys string) {
		_, err := screen.WriteString(keys)
		require.NoError(w, err)
	}
}

// onScreen returns all that a command shows when both its outputs are a terminal.
func (w *world) onScreen(args ...string) string {
	command := exec.CommandContext(w.Context(), program, args...)
	command.Dir, command.Env = w.repo.Dir, w.with("TERM=xterm-256color").env
	screen, err := pty.Start(command)
	require.NoError(w, err)
	defer screen.Close()
	shown, _ := io.ReadAll(screen) // it ends in an error
	require.NoError(w, command.Wait(), "%s", shown)
	return string(shown)
}

func TestGatesAreAnsweredAtThePrompt(t *testing.T) {
	w := newWorld(t, greeting, greet())
	w.model.Add(script{Planner: replies{plan("Better.", step("Say hello", "greeting"))}})
	p, press := w.atTerminal("run", "Greet")
	for _, turn := range [][2]string{
		{"Carry out this plan", "r\n"},
		{"What should be different", "be kind\n\n  and brief\n\n"},
		{`(?s)Better\..*Carry out this plan`, "\n"},
		{"Carry out this plan", "a\n"},
		{`(?s)\x1b\[32m\+hello.*Deliver this diff`, "a\n"},
	} {
		p.await(turn[0])
		press(turn[1])
	}
	require.Equal(t, "hello\n", w.repo.Show(strings.TrimSpace(p.wait().exits(0).stdout), "greeting"))
	require.Contains(t, w.told("planner"), "be kind\n\n  and brief")
}

func TestAModelsTextCannotDrawOnTheTerminal(t *testing.T) {
	const hide = "\x1b[8m\x1b]0;title\a\u202e"
	w := newWorld(t, greeting, script{
		Planner:  replies{plan(hide, step(hide+"x", "greeting"))},
		Executor: replies{command("echo '" + hide + "'"), write("greeting", "hello"+hide+"\n"), finish("done", hide)},
		Summary:  replies{{Content: hide}},
	})
	w.set("NO_COLOR=1")
	p, press := w.atTerminal("run", "Greet"+hide, "--auto-approve", "plan")
	p.await("Deliver this diff")
	press("j\n")
	redrawing := strings.NewReplacer("\r\x1b[K", "", "\x1b[A\x1b[K", "") // of the status line and the live output
	shown := redrawing.Replace(p.wait().exits(4).stderr)
	require.Contains(t, shown, `+hello\x1b[8m`)
	require.False(t, strings.ContainsAny(shown, "\x1b\a\u202e"), "%q", shown)
}
