package guest

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sys/unix"
	"google.golang.org/protobuf/encoding/protodelim"

	guestv1 "github.com/greenlight/greenlight/gen/greenlight/guest/v1"
	"github.com/greenlight/greenlight/services/executor/guest/layer"
)

// notCaptured is what the node gives each container anew.
var notCaptured = []string{"proc", "sys", "dev", "etc/hosts", "etc/hostname", "etc/resolv.conf", PodPrograms[1:]}

// boot does for a pod what an engine does before it starts a container, and then serves. See guestv1.Boot.
func boot() error {
	if os.Getpid() != 1 {
		return errUsage
	}
	forgetCluster()
	if err := takeStreams(); err != nil {
		return err
	}
	if _, err := protodelim.MarshalTo(os.Stdout, &guestv1.Greeting{Architecture: runtime.GOARCH}); err != nil {
		return err
	}
	// The executor sends nothing more until it has the answer, so this buffer takes nothing of the session.
	in := bufio.NewReaderSize(impatientReader{os.Stdin}, 256<<10)
	order := new(guestv1.Boot)
	if err := requests.UnmarshalFrom(in, order); err != nil {
		return err
	}
	var capture func(io.Writer) error
	if order.GetForSetup() {
		capture = layer.Take("/", notCaptured...).Capture // before any earlier layer, which the next one must hold too
	}
	sent := io.LimitReader(in, order.GetLayerSize())
	booted, failure := furnish(order, sent)
	if failure != nil {
		_, _ = io.Copy(io.Discard, sent)
		booted = &guestv1.Booted{Error: strings.ToValidUTF8(failure.Error(), "?")}
	}
	if _, err := protodelim.MarshalTo(os.Stdout, booted); err != nil {
		return err
	}
	switch {
	case failure != nil:
		_, _ = in.ReadByte() // to end now could lose the answer
		return failure
	case order.GetForSetup():
		return serve(booted.GetWorkspace(), podState, capture)
	}
	return execWithoutCapabilities(PodProgram, "serve", booted.GetWorkspace(), podState)
}

// forgetCluster drops the API server's address, which the kubelet gives every container. Libraries take it to mean that they may call it.
func forgetCluster() {
	for _, variable := range os.Environ() {
		if strings.HasPrefix(variable, "KUBERNETES_SERVICE_") || strings.HasPrefix(variable, "KUBERNETES_PORT") {
			_ = os.Unsetenv(nameOf(variable))
		}
	}
}

// An impatientReader ends the guest when the executor falls silent, as the session's pings do later.
type impatientReader struct{ io.Reader }

func (r impatientReader) Read(p []byte) (int, error) {
	silence := time.AfterFunc(relayTime, func() { os.Exit(1) })
	defer silence.Stop()
	return r.Reader.Read(p)
}

// furnish restores the layer, and makes the workspace and the files.
func furnish(order *guestv1.Boot, sent io.Reader) (*guestv1.Booted, error) {
	if order.GetLayerSize() > 0 {
		if err := layer.Restore("/", sent); err != nil {
			return nil, fmt.Errorf("cannot restore what setup left: %w", err)
		}
	}
	if err := makeShared(podState); err != nil {
		return nil, err
	}
	workspace, err := makeWorkspace(order.GetWorkspaces())
	if err != nil {
		return nil, err
	}
	booted := &guestv1.Booted{Workspace: workspace}
	for name, content := range order.GetFiles() {
		_ = os.MkdirAll(path.Dir(name), 0o755) // if this fails, so does the write
		if err := os.WriteFile(name, content, 0o644); err != nil {
			booted.Unwritten = append(booted.Unwritten, name)
		}
	}
	return booted, nil
}

// makeWorkspace gives the first of some folders that the image's user can write to.
func makeWorkspace(choices []string) (workspace string, err error) {
	for _, workspace = range choices {
		err = makeShared(workspace)
		if err == nil {
			return workspace, nil
		}
	}
	return "", fmt.Errorf("the image's user cannot write to %s: %w", workspace, err)
}

// makeShared gives a folder that root can write to even when it has lost its capabilities.
func makeShared(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	_ = os.Chmod(dir, 0o777)
	return unix.Access(dir, unix.W_OK)
}

// execWithoutCapabilities replaces this process. Capabilities belong to a thread, and an exec leaves only the one that calls it.
func execWithoutCapabilities(argv ...string) error {
	runtime.LockOSThread()
	// Root would get back those of the bounding set. Another user has none, and may not drop any.
	for capability := uintptr(0); os.Geteuid() == 0; capability++ {
		held, err := unix.PrctlRetInt(unix.PR_CAPBSET_READ, capability, 0, 0, 0)
		if errors.Is(err, unix.EINVAL) && capability > 0 { // past the last
			break
		}
		if held == 1 {
			err = unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0)
		}
		if err != nil {
			return fmt.Errorf("cannot drop capability %d: %w", capability, err)
		}
	}
	var none [2]unix.CapUserData
	if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]); err != nil {
		return fmt.Errorf("cannot drop capabilities: %w", err)
	}
	return unix.Exec(argv[0], argv, os.Environ())
}
