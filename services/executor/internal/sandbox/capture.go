package sandbox

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	guestv1 "github.com/greenlight/greenlight/gen/greenlight/guest/v1"
)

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
