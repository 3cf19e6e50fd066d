package guest

import (
	"bufio"
	"errors"
	"io"

	"google.golang.org/protobuf/encoding/protodelim"

	guestv1 "github.com/greenlight/greenlight/gen/greenlight/guest/v1"
)

// sendLayer first ends what setup left running, which could still write.
func (g *guest) sendLayer(stream io.Writer) error {
	if g.capture == nil {
		return errors.New("this sandbox is not for setup")
	}
	g.children.killAll()
	pieces := bufio.NewWriterSize(layerPieces{stream}, 256<<10)
	if err := g.capture(pieces); err != nil {
		return err
	}
	return pieces.Flush()
}

// layerPieces sends each write as a response.
type layerPieces struct{ stream io.Writer }

func (p layerPieces) Write(piece []byte) (int, error) {
	_, err := protodelim.MarshalTo(p.stream, &guestv1.Response{Layer: piece})
	return len(piece), err
}
