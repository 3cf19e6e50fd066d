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

	guestv1 "github.com/greenlight/greenlight/gen/greenlight/guest/v1"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/executor/guest"
)

const (
	maxResponse    = tree.MaxFileSize + 1<<20
	maxConnections = 256
	// MaxEntries is more paths than any repository has.
	MaxEntries = 600_000
	// overtime is how long past a command's timeout the guest may take to say so.
	overtime = 30 * time.Second
)

// ErrBroken means that the sandbox has died or does not answer.
var ErrBroken = errors.New("the sandbox stopped")

// ErrDisk means that the sandbox was ended for what it wrote.
var ErrDisk = errors.New("the sandbox wrote more than its limit")

// ErrMemory means that the whole sandbox, and not only a command, was killed for the memory that it used.
var ErrMemory = errors.New("the sandbox was killed for using more than its memory")

// A RefusalError is a call that failed in a sandbox that is still well.
type RefusalError struct{ Reason string }

func (e *RefusalError) Error() string { return e.Reason }

// newRefusal bounds what a guest says.
func newRefusal(reason string) error { return &RefusalError{fmt.Sprintf("%.1000s", reason)} }

// A Box is a running sandbox. It is safe for concurrent use.
type Box struct {
	// Image is the prepared image, if the back end has such.
	Image string
	// BaseImage is the one that it was prepared from.
	BaseImage *pb.ImageDigest
	// Memory is the limit in bytes, or zero.
	Memory int64
	// Workspace is where the repository is, inside.
	Workspace string
	// Env is for every command, and OnlineEnv for those that have a proxy.
	Env, OnlineEnv []string
	// Kept is set if the sandbox will be saved as an image.
	Kept bool
	// ProxyAddress is where the guest offers the proxy, inside.
	ProxyAddress string
	// Services is nil if there are none.
	Services Services
	// Diagnose, if set, asks the back end why the sandbox has stopped. It gives nil if that is not known.
	Diagnose func() error

	session *yamux.Session
	proxy   atomic.Pointer[http.Handler]
	close   func()
	reason  atomic.Pointer[error]
	// lostCommand is set once a command has had the result KilledWhole.
	lostCommand atomic.Bool
}

// Services are the containers beside a sandbox.
type Services interface {
	// Restart starts them afresh, and returns when they are ready.
	Restart(context.Context) error
	// Stop ends them for good. It may be called while they start.
	Stop()
	Names() []string
	// Images are those that they last started from.
	Images() []*pb.ImageDigest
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
		if b.Services != nil {
			b.Services.Stop()
		}
		_ = proxy.Close()
		_ = session.Close()
		remove()
	})
	greeting, err := b.call(ctx, &guestv1.Request{}, nil)
	if err != nil {
		b.Close()
		return nil, err
	}
	b.ProxyAddress = greeting.GetProxyAddress()
	return b, nil
}

// Close removes the sandbox and all that runs in it.
func (b *Box) Close() { b.close() }

// End is Close, with the error that calls will give.
func (b *Box) End(reason error) {
	b.reason.Store(&reason)
	b.Close()
}

// Ended is closed once the sandbox is known to be gone.
func (b *Box) Ended() <-chan struct{} { return b.session.CloseChan() }

// Err says why, from then on.
func (b *Box) Err() error {
	if b.session.IsClosed() {
		return b.broken(io.EOF)
	}
	return nil
}

func (b *Box) broken(err error) error {
	if reason := b.reason.Load(); reason != nil {
		return *reason
	}
	if b.Diagnose != nil && b.session.IsClosed() {
		if reason := b.Diagnose(); reason != nil {
			return reason
		}
	}
	return fmt.Errorf("%w: %w", ErrBroken, err)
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

func (b *Box) call(ctx context.Context, request *guestv1.Request, fill func(*tar.Writer) error) (*guestv1.Response, error) {
	return b.follow(ctx, request, fill, nil)
}

// follow is call, for one that may send a command's output before it answers.
func (b *Box) follow(
	ctx context.Context, request *guestv1.Request, fill func(*tar.Writer) error, printed func(uint64, []byte),
) (*guestv1.Response, error) {
	stream, done, err := b.openStream(ctx)
	if err != nil {
		return nil, err
	}
	defer done()
	response := new(guestv1.Response)
	err = send(stream, request, fill)
	if err == nil {
		err = receiveLast(bufio.NewReader(stream), response, printed)
	}
	if err := b.failure(ctx, response, err); err != nil {
		return nil, err
	}
	return response, nil
}

// openStream gives the stream for one call, which fails once ctx ends. Call done after use.
func (b *Box) openStream(ctx context.Context) (stream *yamux.Stream, done func(), err error) {
	stream, err = b.session.OpenStream()
	if err != nil {
		return nil, nil, b.broken(err)
	}
	stopWatching := context.AfterFunc(ctx, func() { _ = stream.SetDeadline(time.Now()) })
	return stream, func() {
		stopWatching()
		_ = stream.Close()
	}, nil
}

// failure says why a call has failed, if it has, given its response and the error of its stream.
func (b *Box) failure(ctx context.Context, response *guestv1.Response, err error) error {
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		return b.broken(err)
	case response.GetError() != "":
		return newRefusal(response.GetError())
	}
	return nil
}
