package sandbox

import (
	"bufio"
	"io"

	"google.golang.org/protobuf/encoding/protodelim"

	guestv1 "github.com/greenlight/greenlight/gen/greenlight/guest/v1"
)

// bootAnswers bounds what a guest says before its session.
var bootAnswers = protodelim.UnmarshalOptions{MaxSize: 64 << 10}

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
	err := bootAnswers.UnmarshalFrom(h.Reader, greeting)
	return greeting, err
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
	if err := bootAnswers.UnmarshalFrom(h.Reader, booted); err != nil {
		return nil, err
	}
	if booted.GetError() != "" {
		return nil, newRefusal(booted.GetError())
	}
	return booted, nil
}
