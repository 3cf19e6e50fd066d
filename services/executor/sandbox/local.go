package sandbox

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/greenlight/greenlight/services/executor/internal/guestbin"
)

// Local runs the guest as a child process in a private folder, with a clean
// environment. It isolates nothing, and prepares each sandbox anew.
type Local struct {
	// Cache is a folder that the sandboxes share, for compilers' caches.
	Cache      string
	Provisions Provisions
}

const folderPattern = "greenlight-sandbox-*"

// inherited is all that commands get of the executor's environment.
var inherited = []string{"PATH", "LANG", "LC_ALL", "TZ", "GOROOT", "JAVA_HOME", "RUSTUP_HOME"}

// Open implements Backend.
func (l Local) Open(ctx context.Context, spec Spec) (*Box, error) {
	program, err := guestbin.For(runtime.GOOS, runtime.GOARCH)
	if err != nil {
		return nil, Unusable("%v", err)
	}
	dir, remove, err := makeFolder(program)
	if err != nil {
		return nil, err
	}
	in := func(name string) string { return filepath.Join(dir, name) }
	guest := exec.Command(in("guest"), "serve", in("workspace"), in("state")) //nolint:noctx // it ends when its input closes
	guest.Env = []string{"HOME=" + in("home"), "TMPDIR=" + in("tmp"), "XDG_CACHE_HOME=" + l.Cache, "GOTOOLCHAIN=local"}
	for _, name := range inherited {
		if value, set := os.LookupEnv(name); set {
			guest.Env = append(guest.Env, name+"="+value)
		}
	}
	guest.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	input, inputErr := guest.StdinPipe()
	output, outputErr := guest.StdoutPipe()
	if err := errors.Join(inputErr, outputErr, guest.Start()); err != nil {
		remove()
		return nil, err
	}
	box, err := Connect(ctx, pipes{output, input}, func() {
		kill := time.AfterFunc(5*time.Second, func() { _ = guest.Process.Kill() })
		defer kill.Stop()
		_ = guest.Wait()
		remove()
	})
	if err != nil {
		return nil, err
	}
	files, env, err := l.Provisions.Trust(in("state"))
	for name, content := range files {
		err = errors.Join(err, os.WriteFile(name, content, 0o600))
	}
	box.Workspace = in("workspace")
	box.OnlineEnv = env
	box.Env = slices.Concat(l.Provisions.Env, Variables(spec.Environment.GetEnv()))
	if err == nil {
		err = spec.Prepare(ctx, box)
	}
	if err != nil {
		box.Close()
		return nil, err
	}
	return box, nil
}

type pipes struct {
	io.ReadCloser
	io.WriteCloser
}

func (p pipes) Close() error { return errors.Join(p.WriteCloser.Close(), p.ReadCloser.Close()) }

// makeFolder lays out one sandbox. It holds a lock there, which tells Sweep that the owner lives.
func makeFolder(program []byte) (dir string, remove func(), err error) {
	// Among the temporary files, where tools that look upwards for a project find none.
	dir, err = os.MkdirTemp("", folderPattern)
	if err != nil {
		return "", nil, err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	remove = func() {
		RemoveAll(dir)
		_ = lock.Close()
	}
	err = lock.Lock()
	for _, name := range []string{"workspace", "state", "home", "tmp"} {
		err = errors.Join(err, os.Mkdir(filepath.Join(dir, name), 0o700))
	}
	// A child forked while the file is open for writing would make it "busy" to run.
	syscall.ForkLock.RLock()
	err = errors.Join(err, os.WriteFile(filepath.Join(dir, "guest"), program, 0o700))
	syscall.ForkLock.RUnlock()
	if err != nil {
		remove()
	}
	return dir, remove, err
}

// Sweep implements Backend.
func (Local) Sweep(context.Context) error {
	dirs, _ := filepath.Glob(filepath.Join(os.TempDir(), folderPattern))
	for _, dir := range dirs {
		if _, err := os.Stat(filepath.Join(dir, "guest")); err != nil { // written after the lock is taken
			continue
		}
		lock := flock.New(filepath.Join(dir, "lock"))
		if free, _ := lock.TryLock(); free {
			RemoveAll(dir)
		}
		_ = lock.Close()
	}
	return nil
}

// RemoveAll also removes read-only folders, such as Go's module cache.
func RemoveAll(dir string) {
	if os.RemoveAll(dir) == nil {
		return
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(dir)
}
