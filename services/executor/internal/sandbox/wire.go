package sandbox

import (
	"archive/tar"
	"bufio"
	"encoding/binary"
	"errors"
	"io"

	"golang.org/x/time/rate"
	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	guestv1 "github.com/greenlight/greenlight/gen/greenlight/guest/v1"
	"github.com/greenlight/greenlight/internal/live"
)

// receiveLast reads up to the response that ends a call. It passes on no more output than an honest guest sends.
func receiveLast(in *bufio.Reader, response *guestv1.Response, printed func(uint64, []byte)) error {
	const burst = 8
	allowance := rate.NewLimiter(rate.Every(live.Interval), burst)
	for {
		if err := receive(in, response); err != nil {
			return err
		}
		piece := response.GetPrinted()
		switch {
		case piece == nil:
			return nil
		case printed == nil || len(piece.GetData()) > live.MaxPiece:
			return errors.New("its guest sent output that was not asked for")
		case allowance.Allow():
			printed(piece.GetOffset(), piece.GetData())
		}
	}
}

func receive(in *bufio.Reader, response *guestv1.Response) error {
	size, err := binary.ReadUvarint(in)
	if err != nil {
		return err
	}
	if size > maxResponse {
		return errors.New("its guest's answer is too large")
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(in, data); err != nil {
		return err
	}
	return decode(data, response)
}

// decode bounds the fields, since an empty one is two bytes here and a hundred once decoded.
func decode(data []byte, m proto.Message) error {
	if countFields(data, m.ProtoReflect().Descriptor()) > 3*MaxEntries {
		return errors.New("its guest's answer has too many parts")
	}
	return proto.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(data, m)
}

func countFields(data []byte, of protoreflect.MessageDescriptor) (n int) {
	for ; len(data) > 0; n++ {
		number, kind, size := protowire.ConsumeField(data)
		if size < 0 {
			break // decoding will say so
		}
		field := of.Fields().ByNumber(number)
		if field != nil && field.Message() != nil && kind == protowire.BytesType {
			inner, _ := protowire.ConsumeBytes(data[protowire.SizeTag(number):])
			n += countFields(inner, field.Message())
		}
		data = data[size:]
	}
	return n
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
