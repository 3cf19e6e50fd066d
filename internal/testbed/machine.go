package testbed

import (
	"errors"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
)

// Mount makes a folder a file system of a given size until the test ends, and reports whether it may.
func Mount(tb testing.TB, dir, size string) bool {
	mount := exec.CommandContext(tb.Context(), "mount", "-t", "tmpfs", "-o", "size="+size, "tmpfs", dir)
	if err := mount.Run(); err != nil {
		return false
	}
	tb.Cleanup(func() { _ = exec.Command("umount", "--lazy", dir).Run() }) //nolint:noctx // the test's has ended
	return true
}

// Fill leaves no room on a file system that Mount made, until free is called.
func Fill(tb testing.TB, dir string) (free func()) {
	file, err := os.Create(filepath.Join(dir, "filler"))
	block := make([]byte, 1<<20)
	for err == nil {
		_, err = file.Write(block)
	}
	assert.ErrorIs(tb, err, syscall.ENOSPC)
	return func() { assert.NoError(tb, errors.Join(file.Close(), os.Remove(file.Name()))) }
}

// Serve offers the repository over HTTP, as a forge would, and returns its URL. A guard can answer in its place.
func (r Repo) Serve(guard func(http.ResponseWriter, *http.Request) bool) string {
	backend := &cgi.Handler{
		Path: filepath.Join(r.Git("--exec-path"), "git-http-backend"),
		Env:  []string{"GIT_PROJECT_ROOT=" + r.Dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=test"},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if guard == nil || guard(w, request) {
			backend.ServeHTTP(w, request)
		}
	}))
	r.tb.Cleanup(server.Close)
	return server.URL + "/.git"
}
