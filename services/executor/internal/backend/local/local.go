// Package local is the back end that runs sandboxes as child processes.
package local

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/greenlight/greenlight/services/executor/internal/guestbin"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

// A Backend runs the guest as a child process in a private folder, with a clean
// environment. It isolates nothing, and prepares each sandbox anew.
type Backend struct {
	// Cache is a folder that the sandboxes share, for compilers' caches.
	Cache      string
	Provisions sandbox.Provisions
}

const folderPattern = "greenlight-sandbox-*"

// inherited is all that commands get of the executor's environment.
var inherited = []string{"PATH", "LANG", "LC_ALL", "TZ", "GOROOT", "JAVA_HOME", "RUSTUP_HOME"}

// Open implements sandbox.Backend.
func (b Backend) Open(ctx context.Context, spec sandbox.Spec) (*sandbox.Box, error) {
	program, err := guestbin.For(runtime.GOOS, runtime.GOARCH)
	if err != nil {
		return nil, sandbox.BackendUnusable("%v", err)
	}
	dir, remove, err := makeFolder(program)
	if err != nil {
		return nil, err
	}
	box, err := b.startGuest(ctx, dir, remove)
	if err != nil {
		return nil, err
	}
	box.Workspace = filepath.Join(dir, "workspace")
	box.Env = b.Provisions.EnvFor(spec.Environment)
	box.OnlineEnv, err = b.writeCertificates(filepath.Join(dir, "state"))
	if err == nil {
		err = spec.Prepare(ctx, box)
	}
	if err != nil {
		box.Close()
		return nil, err
	}
	return box, nil
}

// startGuest runs the guest in a sandbox's folder. It calls remove once the guest has ended, or has failed to start.
func (b Backend) startGuest(ctx context.Context, dir string, remove func()) (*sandbox.Box, error) {
	in := func(name string) string { return filepath.Join(dir, name) }
	guest := exec.Command(in("guest"), "serve", in("workspace"), in("state")) //nolint:noctx // it ends when its input closes
	guest.Env = []string{"HOME=" + in("home"), "TMPDIR=" + in("tmp"), "XDG_CACHE_HOME=" + b.Cache, "GOTOOLCHAIN=local"}
	for _, name := range inherited {
		if value, set := os.LookupEnv(name); set {
			guest.Env = append(guest.Env, name+"="+value)
		}
	}
	guest.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	input, inputErr := guest.StdinPipe()
	output, outputErr := guest.StdoutPipe()
	startErr := guest.Start()
	if err := errors.Join(inputErr, outputErr, startErr); err != nil {
		remove()
		return nil, err
	}
	return sandbox.Connect(ctx, pipes{output, input}, func() {
		kill := time.AfterFunc(5*time.Second, func() { _ = guest.Process.Kill() })
		defer kill.Stop()
		_ = guest.Wait()
		remove()
	})
}

// writeCertificates saves the operator's certificates in dir, and returns the variables that point to them.
func (b Backend) writeCertificates(dir string) ([]string, error) {
	files, env, err := b.Provisions.Trust(dir)
	for name, content := range files {
		err = errors.Join(err, os.WriteFile(name, content, 0o600))
	}
	return env, err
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

// Sweep implements sandbox.Backend.
func (Backend) Sweep(context.Context) error {
	dirs, _ := filepath.Glob(filepath.Join(os.TempDir(), folderPattern))
	for _, dir := range dirs {
		if _, err := os.Stat(filepath.Join(dir, "guest")); err != nil { // written after the lock is taken
			continue
		}
		lock := flock.New(filepath.Join(dir, "lock"))
		free, _ := lock.TryLock()
		if free {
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
