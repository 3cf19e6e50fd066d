package guest

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// unattended keeps programs from waiting for a person.
var unattended = []string{
	"CI=true", "TERM=dumb", "PAGER=cat", "GIT_PAGER=cat", "GIT_EDITOR=true", "GIT_TERMINAL_PROMPT=0", "DEBIAN_FRONTEND=noninteractive",
}

// An environment is what commands start with. Once settled it is kept in a
// file, so that sandboxes made from this one's image share it.
type environment struct {
	given []string
	file  string
}

func loadEnvironment(workspace, state string) *environment {
	given := merge(os.Environ(), unattended)
	if unix.Access(os.Getenv("HOME"), unix.W_OK) != nil { // a USER with no account
		home := filepath.Join(state, "home")
		_ = os.Mkdir(home, 0o700)
		given = merge(given, []string{"HOME=" + home})
	}
	var stat syscall.Stat_t
	err := syscall.Stat(workspace, &stat)
	if err == nil && int(stat.Uid) != os.Getuid() {
		given = merge(given, []string{"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=safe.directory", "GIT_CONFIG_VALUE_0=" + workspace})
	}
	return &environment{given: given, file: filepath.Join(state, "environment")}
}

func (e *environment) current() []string {
	settled, err := os.ReadFile(e.file)
	if err != nil || len(settled) == 0 {
		return e.given
	}
	variables := merge(strings.Split(string(settled), "\x00"), unattended)
	return slices.DeleteFunc(variables, func(variable string) bool {
		return slices.Contains([]string{"PS1", "PWD", "OLDPWD", "SHLVL", "HOSTNAME", "_"}, nameOf(variable))
	})
}

// settle lets an interactive bash read its start-up files, where installers
// such as conda, nvm and rustup put themselves. If that fails, what was given stands.
func (g *guest) settle() error {
	self, err := os.Executable()
	if err != nil || filepath.Base(shell()) != "bash" {
		return err
	}
	ctx, stop := context.WithTimeout(context.Background(), 30*time.Second)
	defer stop()
	_, err = g.run(ctx, []string{shell(), "-ic", `exec "$0" env "$1"`, self, g.env.file}, g.env.given, "", new(headAndTail))
	return err
}

var shell = sync.OnceValue(func() string {
	if bash, err := exec.LookPath("bash"); err == nil {
		return bash
	}
	return "/bin/sh"
})

// extend is merge for values that may hold their own name, as in PATH=/opt/bin:$PATH.
func extend(env, more []string) []string {
	for _, variable := range more {
		name, value, _ := strings.Cut(variable, "=")
		if strings.Contains(value, "$") {
			var old string
			i := slices.IndexFunc(env, func(other string) bool { return nameOf(other) == name })
			if i >= 0 {
				_, old, _ = strings.Cut(env[i], "=")
			}
			value = strings.ReplaceAll(value, "${"+name+"}", "$"+name)
			if old == "" { // an empty entry in a list of folders means the current one
				value = strings.TrimPrefix(strings.TrimSuffix(value, ":$"+name), "$"+name+":")
			}
			value = strings.ReplaceAll(value, "$"+name, old)
		}
		env = merge(env, []string{name + "=" + value})
	}
	return env
}

// merge sets more in a copy of env.
func merge(env, more []string) []string {
	kept := slices.DeleteFunc(slices.Clone(env), func(variable string) bool {
		return slices.ContainsFunc(more, func(other string) bool { return nameOf(other) == nameOf(variable) })
	})
	return append(kept, more...)
}

func nameOf(variable string) string {
	name, _, _ := strings.Cut(variable, "=")
	return name
}
