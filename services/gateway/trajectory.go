package gateway

import (
	"context"
	"errors"
	"io"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

func (g *Gateway) writeTrajectory(context.Context, *pb.Record, io.Writer) error {
	return errors.ErrUnsupported
}
