package guest

import (
	"math"
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// A chownCall is a system call that gives a file away.
type chownCall struct {
	number uint32
	// ownerArgument is the place of the user among its arguments. The group follows it.
	ownerArgument uint32
}

var chownCalls = map[string]struct {
	architecture uint32
	calls        []chownCall
}{
	"amd64": {unix.AUDIT_ARCH_X86_64, []chownCall{{92, 1}, {93, 1}, {94, 1}, {260, 2}}}, // chown, fchown, lchown, fchownat
	"arm64": {unix.AUDIT_ARCH_AARCH64, []chownCall{{55, 1}, {54, 2}}},                   // fchown, fchownat
}

// keepOwnership makes giving a file away succeed and do nothing, for a root that has no capability to do it.
//
// Programs such as tar restore owners only when they run as root, and fail if they cannot. This way the files stay
// the caller's, as they would for an ordinary user. Granting the capability would not do: root could then not write
// to those files, and with the capability for that too, a test that expects "permission denied" would fail.
func keepOwnership() {
	if os.Geteuid() != 0 || mayChown() {
		return
	}
	instructions, err := bpf.Assemble(chownFilter())
	if err != nil {
		return
	}
	filter := make([]unix.SockFilter, len(instructions))
	for i, raw := range instructions {
		filter[i] = unix.SockFilter{Code: raw.Op, Jt: raw.Jt, Jf: raw.Jf, K: raw.K}
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	// For every thread, as any may start a command. Where the kernel refuses, chown fails as it otherwise would.
	_, _, _ = unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC,
		uintptr(unsafe.Pointer(&program)))
}

func mayChown() bool {
	var sets [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
	return err != nil || sets[0].Effective&(1<<unix.CAP_CHOWN) != 0
}

// chownFilter answers a call that names another user or group with success, and lets every other call through.
func chownFilter() []bpf.Instruction {
	// Offsets in the kernel's struct seccomp_data. An id is the first half of its argument.
	const numberOffset, architectureOffset, argumentsOffset, argumentSize = 0, 4, 16, 8
	const unchanged = math.MaxUint32
	allow := bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW}
	succeed := bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO} // with the error number 0

	native := chownCalls[runtime.GOARCH]
	filter := []bpf.Instruction{
		bpf.LoadAbsolute{Off: architectureOffset, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: native.architecture, SkipTrue: 1},
		allow,
		bpf.LoadAbsolute{Off: numberOffset, Size: 4},
	}
	for _, call := range native.calls {
		var body []bpf.Instruction
		for _, argument := range []uint32{call.ownerArgument, call.ownerArgument + 1} {
			body = append(body,
				bpf.LoadAbsolute{Off: argumentsOffset + argument*argumentSize, Size: 4},
				bpf.JumpIf{Cond: bpf.JumpEqual, Val: 0, SkipTrue: 2},
				bpf.JumpIf{Cond: bpf.JumpEqual, Val: unchanged, SkipTrue: 1},
				succeed,
			)
		}
		body = append(body, allow)
		filter = append(filter, bpf.JumpIf{Cond: bpf.JumpEqual, Val: call.number, SkipFalse: uint8(len(body))})
		filter = append(filter, body...)
	}
	return append(filter, allow)
}
