package sandbox

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"google.golang.org/protobuf/encoding/protodelim"

	guestv1 "github.com/greenlight/greenlight/gen/greenlight/guest/v1"
)

// maxBootAnswer bounds what a guest says before its session.
const maxBootAnswer = 64 << 10

// A Handshake is what passes on the streams of a guest in a pod before Connect. See guestv1.Greeting.
// Closing the streams ends any wait.
type Handshake struct {
	*bufio.Reader
	io.WriteCloser
}

// NewHandshake takes over a guest's streams. Give Connect the Handshake in their place.
func NewHandshake(streams io.ReadWriteCloser) Handshake {
	return Handshake{bufio.NewReader(streams), streams}
}

// Greeting waits for the guest.
func (h Handshake) Greeting() (*guestv1.Greeting, error) {
	greeting := new(guestv1.Greeting)
	return greeting, protodelim.UnmarshalOptions{MaxSize: maxBootAnswer}.UnmarshalFrom(h.Reader, greeting)
}

// Boot sends the order, and as much of layer as that names.
func (h Handshake) Boot(order *guestv1.Boot, layer io.Reader) (*guestv1.Booted, error) {
	if _, err := protodelim.MarshalTo(h, order); err != nil {
		return nil, err
	}
	if _, err := io.CopyN(h, layer, order.GetLayerSize()); err != nil {
		return nil, err
	}
	booted := new(guestv1.Booted)
	if err := (protodelim.UnmarshalOptions{MaxSize: maxBootAnswer}).UnmarshalFrom(h.Reader, booted); err != nil {
		return nil, err
	}
	if booted.GetError() != "" {
		return nil, &RefusalError{fmt.Sprintf("%.1000s", booted.GetError())}
	}
	return booted, nil
}

// ErrLayerTooLarge means that Capture has reached its limit.
var ErrLayerTooLarge = errors.New("the layer is over its limit")

// Capture writes how the sandbox's files differ from its image's, in at most limit bytes. See guestv1.Capture.
func (b *Box) Capture(ctx context.Context, layer io.Writer, limit int64) error {
	stream, err := b.session.OpenStream()
	if err != nil {
		return b.broken(err)
	}
	defer stream.Close()
	stopWatching := context.AfterFunc(ctx, func() { _ = stream.SetDeadline(time.Now()) })
	defer stopWatching()
	if err := send(stream, &guestv1.Request{Call: &guestv1.Request_Capture{Capture: &guestv1.Capture{}}}, nil); err != nil {
		return b.broken(err)
	}
	in := bufio.NewReader(stream)
	for {
		response := new(guestv1.Response)
		err := receive(in, response)
		limit -= int64(len(response.GetLayer()))
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err != nil:
			return b.broken(err)
		case response.GetError() != "":
			return &RefusalError{fmt.Sprintf("%.1000s", response.GetError())}
		case limit < 0:
			return ErrLayerTooLarge
		case len(response.GetLayer()) == 0:
			return nil
		}
		if _, err := layer.Write(response.GetLayer()); err != nil {
			return err
		}
	}
}

// Ports lists those on which anything in the sandbox's network listens.
func (b *Box) Ports(ctx context.Context) ([]uint32, error) {
	response, err := b.call(ctx, &guestv1.Request{Call: &guestv1.Request_Ports{Ports: &guestv1.Ports{}}}, nil)
	return response.GetPorts(), err
}
