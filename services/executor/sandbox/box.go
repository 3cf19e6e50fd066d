package sandbox

import (
	"archive/tar"
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"
	"golang.org/x/net/netutil"
	"google.golang.org/protobuf/encoding/protodelim"

	guestv1 "github.com/greenlight/greenlight/gen/greenlight/guest/v1"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/executor/guest"
)

const (
	maxResponse    = tree.MaxFileSize + 1<<20
	maxConnections = 256
	// overtime is how long past a command's timeout the guest may take to say so.
	overtime = 30 * time.Second
)

// ErrBroken means that the sandbox has died or does not answer.
var ErrBroken = errors.New("the sandbox stopped")

// A RefusalError is a call that failed in a sandbox that is still well.
type RefusalError struct{ Reason string }

func (e *RefusalError) Error() string { return e.Reason }

// A Box is a running sandbox. It is safe for concurrent use.
type Box struct {
	// Image is the prepared image, if the back end has such.
	Image string
	// Memory is the limit in bytes, or zero.
	Memory int64
	// CABundle is the path, inside, of the operator's certificates. It may be empty.
	CABundle string

	session *yamux.Session
	proxy   atomic.Pointer[http.Handler]
	close   func()
}

// Connect speaks to a guest over its standard streams. Closing the box calls remove.
func Connect(ctx context.Context, streams io.ReadWriteCloser, remove func()) (*Box, error) {
	session, err := yamux.Client(streams, guest.SessionConfig())
	if err != nil {
		remove()
		return nil, err
	}
	b := &Box{session: session}
	proxy := &http.Server{Handler: http.HandlerFunc(b.serveProxy), ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = proxy.Serve(netutil.LimitListener(session, maxConnections)) }()
	b.close = sync.OnceFunc(func() {
		_ = proxy.Close()
		_ = session.Close()
		remove()
	})
	if _, err := b.Scan(ctx, nil, false); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

// Close removes the sandbox and all that runs in it.
func (b *Box) Close() { b.close() }

// Err reports ErrBroken once the sandbox is known to be gone.
func (b *Box) Err() error {
	if b.session.IsClosed() {
		return ErrBroken
	}
	return nil
}

// SetProxy gives later commands an HTTP proxy. With nil they have no way out.
func (b *Box) SetProxy(proxy http.Handler) {
	if proxy == nil {
		b.proxy.Store(nil)
	} else {
		b.proxy.Store(&proxy)
	}
}

func (b *Box) serveProxy(w http.ResponseWriter, r *http.Request) {
	if proxy := b.proxy.Load(); proxy != nil {
		(*proxy).ServeHTTP(w, r)
	} else {
		http.Error(w, "this sandbox has no network", http.StatusForbidden)
	}
}

// Exec runs a shell command, and keeps maxOutput bytes of the two ends of what
// it prints. A non-zero exit is a result, not an error.
func (b *Box) Exec(ctx context.Context, command string, timeout time.Duration, maxOutput uint32) (*guestv1.Exit, error) {
	call := &guestv1.Exec{Command: command, TimeoutMs: timeout.Milliseconds(), MaxOutput: maxOutput, Proxy: b.proxy.Load() != nil}
	if call.GetProxy() && b.CABundle != "" {
		for _, name := range []string{"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS", "CARGO_HTTP_CAINFO"} {
			call.Env = append(call.Env, name+"="+b.CABundle)
		}
	}
	ctx, stop := context.WithTimeoutCause(ctx, max(timeout, timeout+overtime), ErrBroken)
	defer stop()
	response, err := b.call(ctx, &guestv1.Request{Call: &guestv1.Request_Exec{Exec: call}}, nil)
	if err == nil && (response.GetExit() == nil || len(response.GetExit().GetOutput()) > int(maxOutput)+100) {
		return nil, fmt.Errorf("%w: its guest gave a bad answer", ErrBroken)
	}
	return response.GetExit(), err
}

// Read gets a file. One over tree.MaxFileSize comes with its size and no content.
func (b *Box) Read(ctx context.Context, path string, follow bool) (*guestv1.File, error) {
	call := &guestv1.Read{Path: []byte(path), MaxSize: tree.MaxFileSize, Follow: follow}
	response, err := b.call(ctx, &guestv1.Request{Call: &guestv1.Request_Read{Read: call}}, nil)
	return response.GetFile(), err
}

// Unpack removes paths, then writes the files that fill puts in an archive.
func (b *Box) Unpack(ctx context.Context, remove []string, fill func(*tar.Writer) error) error {
	call := &guestv1.Unpack{Remove: asBytes(remove)}
	_, err := b.call(ctx, &guestv1.Request{Call: &guestv1.Request_Unpack{Unpack: call}}, fill)
	return err
}

// Scan reports what changed in the watched folders, or starts watching more. See guestv1.Scan.
func (b *Box) Scan(ctx context.Context, add []string, quiet bool) ([]*guestv1.Entry, error) {
	call := &guestv1.Scan{Add: asBytes(add), Quiet: quiet}
	response, err := b.call(ctx, &guestv1.Request{Call: &guestv1.Request_Scan{Scan: call}}, nil)
	return response.GetEntries(), err
}

// Settle fixes the environment of later commands. See guestv1.Settle.
func (b *Box) Settle(ctx context.Context) error {
	_, err := b.call(ctx, &guestv1.Request{Call: &guestv1.Request_Settle{Settle: &guestv1.Settle{}}}, nil)
	return err
}

func (b *Box) call(ctx context.Context, request *guestv1.Request, fill func(*tar.Writer) error) (*guestv1.Response, error) {
	stream, err := b.session.OpenStream()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBroken, err)
	}
	defer stream.Close()
	defer context.AfterFunc(ctx, func() { _ = stream.SetDeadline(time.Now()) })()
	response := new(guestv1.Response)
	if err = send(stream, request, fill); err == nil {
		err = protodelim.UnmarshalOptions{MaxSize: maxResponse}.UnmarshalFrom(bufio.NewReader(stream), response)
	}
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil:
		return nil, fmt.Errorf("%w: %w", ErrBroken, err)
	case response.GetError() != "":
		return nil, &RefusalError{fmt.Sprintf("%.1000s", response.GetError())}
	}
	return response, nil
}

func send(stream io.WriteCloser, request *guestv1.Request, fill func(*tar.Writer) error) error {
	out := bufio.NewWriterSize(stream, 32<<10)
	if _, err := protodelim.MarshalTo(out, request); err != nil {
		return err
	}
	if fill == nil {
		return out.Flush()
	}
	archive := tar.NewWriter(out)
	if err := fill(archive); err != nil {
		return err
	}
	return errors.Join(archive.Close(), out.Flush(), stream.Close()) // a stream can still be read once closed
}

func asBytes(paths []string) [][]byte {
	all := make([][]byte, len(paths))
	for i, path := range paths {
		all[i] = []byte(path)
	}
	return all
}
