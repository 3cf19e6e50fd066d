package sandbox

import (
	"bufio"
	"context"
	"errors"
	"io"

	guestv1 "github.com/greenlight/greenlight/gen/greenlight/guest/v1"
)

// ErrLayerTooLarge means that Capture has reached its limit.
var ErrLayerTooLarge = errors.New("the layer is over its limit")

// Capture writes how the sandbox's files differ from its image's, in at most limit bytes. See guestv1.Capture.
func (b *Box) Capture(ctx context.Context, layer io.Writer, limit int64) error {
	stream, done, err := b.openStream(ctx)
	if err != nil {
		return err
	}
	defer done()
	if err := send(stream, &guestv1.Request{Call: &guestv1.Request_Capture{Capture: &guestv1.Capture{}}}, nil); err != nil {
		return b.broken(err)
	}
	in := bufio.NewReader(stream)
	for {
		response := new(guestv1.Response)
		err := receive(in, response)
		if err := b.failure(ctx, response, err); err != nil {
			return err
		}
		limit -= int64(len(response.GetLayer()))
		switch {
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
