// Package guest is the resident process of a sandbox. It runs commands and
// moves files, and decides nothing: the executor does not trust it.
package guest

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"strings"
	"time"

	"github.com/hashicorp/yamux"
	"google.golang.org/protobuf/encoding/protodelim"

	guestv1 "github.com/greenlight/greenlight/gen/greenlight/guest/v1"
)

// SessionConfig is for both ends. Each pings the other, and gives up on 30 s of silence.
func SessionConfig() *yamux.Config {
	config := yamux.DefaultConfig()
	config.KeepAliveInterval, config.ConnectionWriteTimeout = 5*time.Second, 30*time.Second
	config.MaxStreamWindowSize = 1 << 20
	config.LogOutput = io.Discard
	return config
}

// requests come from the executor, so may be of any size.
var requests = protodelim.UnmarshalOptions{MaxSize: -1}

type guest struct {
	root      *os.Root
	env       *environment
	children  *children
	watched   watcher
	proxyAddr string
	// state is the folder of the guest's own files.
	state   string
	started time.Time
	lookups lookups
	reports collection
	// endTrace ends the trace that has begun, and gives the paths that were opened.
	endTrace func() map[string]bool
	// capture writes a layer. It is nil except in a pod that is for setup.
	capture func(io.Writer) error
}

// Main runs `serve WORKSPACE STATE`, where STATE is a folder for the guest's
// own files, or `env FILE`, which writes down the environment it was given.
// The other commands are for pods.
func Main(args []string) error {
	switch {
	case len(args) == 3 && args[0] == "serve":
		return serve(args[1], args[2], nil)
	case len(args) == 2 && args[0] == "env":
		return os.WriteFile(args[1], []byte(strings.Join(os.Environ(), "\x00")), 0o600)
	}
	return mainInPod(args)
}

var errUsage = errors.New("this program is started by the Greenlight executor")

func serve(workspace, state string, capture func(io.Writer) error) error {
	// Commands run under the guest's own user, and may signal it.
	signal.Notify(make(chan os.Signal, 1))
	if err := guard(); err != nil {
		return err
	}
	root, err := os.OpenRoot(workspace)
	if err != nil {
		return err
	}
	proxy, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	streams := struct {
		io.Reader
		io.WriteCloser
	}{os.Stdin, os.Stdout}
	session, err := yamux.Server(streams, SessionConfig())
	if err != nil {
		return err
	}
	g := &guest{
		root:      root,
		env:       loadEnvironment(workspace, state),
		children:  adoptChildren(),
		proxyAddr: proxy.Addr().String(),
		state:     state,
		started:   time.Now(),
		capture:   capture,
	}
	defer g.children.killAll()
	go tunnel(proxy, session)
	if os.Getpid() == 1 {
		go g.lookups.serve()
	}
	for {
		stream, err := session.Accept()
		if err != nil {
			return nil // the executor has gone, which is how a sandbox ends
		}
		go g.answer(stream)
	}
}

func (g *guest) answer(stream net.Conn) {
	defer stream.Close()
	in := bufio.NewReaderSize(stream, 64<<10)
	request := new(guestv1.Request)
	if err := requests.UnmarshalFrom(in, request); err != nil {
		return
	}
	response := &guestv1.Response{ProxyAddress: g.proxyAddr}
	var err error
	switch call := request.GetCall().(type) {
	case *guestv1.Request_Exec:
		ctx, abort := context.WithCancel(context.Background())
		go func() {
			_, _ = io.Copy(io.Discard, in)
			abort()
		}()
		response.Exit, err = g.execFollowed(ctx, call.Exec, stream)
		if err == nil && call.Exec.GetScan() {
			response.Entries = g.watched.scan(g.root.Name(), nil)
		}
	case *guestv1.Request_Read:
		response.File, err = g.read(call.Read)
	case *guestv1.Request_Unpack:
		err = g.unpack(call.Unpack, in)
		_, _ = io.Copy(io.Discard, in) // the sender reads no answer until it has sent all
	case *guestv1.Request_Scan:
		response.Entries = g.watched.scan(g.root.Name(), call.Scan)
	case *guestv1.Request_Settle:
		err = g.settle()
	case *guestv1.Request_Memo:
		response.File, err = g.memo(call.Memo)
	case *guestv1.Request_Trace:
		response.Entries = g.trace(call.Trace)
	case *guestv1.Request_Find:
		response.Entries = g.find(call.Find)
	case *guestv1.Request_Collect:
		response.File, err = g.collect(call.Collect)
	case *guestv1.Request_Dial:
		err = dial(fmt.Sprint("127.0.0.1:", call.Dial.GetPort()), time.Second)
	case *guestv1.Request_Capture:
		err = g.sendLayer(stream)
	case *guestv1.Request_Ports:
		response.Ports = listeningPorts()
	}
	if err != nil {
		response.Error = strings.ToValidUTF8(err.Error(), "?")
	}
	respond(stream, response)
}

// respond ignores a failure, which means that the executor has gone.
func respond(stream io.Writer, response *guestv1.Response) {
	out := bufio.NewWriter(stream)
	_, _ = protodelim.MarshalTo(out, response)
	_ = out.Flush()
}
