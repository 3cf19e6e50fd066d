package guest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// guard keeps commands out of /proc/PID/fd, where they could write into the
// protocol, and makes their orphans the guest's children.
func guard() error {
	keepOwnership()
	raiseOpenFiles()
	return errors.Join(unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0), unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
}

// raiseOpenFiles gives a container's commands the same limit on every engine. Docker 29 starts
// them with 1,024, which large builds pass. Others give a billion, over which some programs loop.
func raiseOpenFiles() {
	const enough = 1 << 20
	var limit syscall.Rlimit
	if os.Getpid() == 1 && syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) == nil {
		limit.Cur = min(limit.Max, enough)
		_ = syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)
	}
}

// raiseOOMScore puts a command ahead of the guest when the kernel must free memory.
func raiseOOMScore(pid int) {
	_ = os.WriteFile(fmt.Sprintf("/proc/%d/oom_score_adj", pid), []byte("1000"), 0)
}

// memoryKills reads the cgroup's count of processes killed for lack of memory.
func memoryKills() string {
	for _, name := range []string{"/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control"} {
		events, _ := os.ReadFile(name)
		for line := range strings.Lines(string(events)) {
			if strings.HasPrefix(line, "oom_kill ") {
				return line
			}
		}
	}
	return ""
}

type process struct {
	pid, parent int
	started     uint64
	zombie      bool
}

// Places in /proc/PID/stat, counted from the field after the program's name.
const (
	stateField     = 0
	parentField    = 1
	startTimeField = 19
)

func processes() map[int]process {
	all := map[int]process{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		afterName := stat[bytes.LastIndexByte(stat, ')')+1:]
		fields := strings.Fields(string(afterName))
		if len(fields) <= startTimeField {
			continue
		}
		p := process{pid: pid, zombie: fields[stateField] == "Z"}
		p.parent, _ = strconv.Atoi(fields[parentField])
		p.started, _ = strconv.ParseUint(fields[startTimeField], 10, 64)
		all[pid] = p
	}
	return all
}

// killSince kills a command and all that it started, even what has left its
// session. What earlier commands left running is older, and is spared.
func killSince(pid int) {
	leader, alive := processes()[pid]
	_ = syscall.Kill(-pid, syscall.SIGKILL)
	if alive {
		killBranches(func(top process) bool {
			return cmp.Or(cmp.Compare(top.started, leader.started), cmp.Compare(top.pid, leader.pid)) >= 0
		})
	}
}

func killDescendants([]int) { killBranches(func(process) bool { return true }) }

// killBranches kills the chosen children of the guest with their descendants,
// until none is left: one may fork while the list is read.
func killBranches(chosen func(top process) bool) {
	killed := map[int]bool{}
	for found := true; found; {
		found = false
		all := processes()
		for _, p := range all {
			top := p
			for range len(all) {
				if top.parent == os.Getpid() || top.pid == 0 {
					break
				}
				top = all[top.parent]
			}
			if top.parent == os.Getpid() && chosen(top) && !p.zombie && !killed[p.pid] {
				found = true
				killed[p.pid] = true
				_ = syscall.Kill(p.pid, syscall.SIGKILL)
			}
		}
	}
}
