package bus

import (
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// MessageOverhead is about what NATS stores with each message: its subject, headers and checksum.
const MessageOverhead = 256

// NamedBytes adds up the sizes of the blobs that a message names, at any depth.
func NamedBytes(m proto.Message) (total uint64) {
	if !m.ProtoReflect().IsValid() {
		return 0
	}
	counted := map[string]bool{}
	_ = protorange.Range(m.ProtoReflect(), func(path protopath.Values) error { // it fails only if this function does
		inner, isMessage := path.Index(-1).Value.Interface().(protoreflect.Message)
		if !isMessage {
			return nil
		}
		blob, isBlob := inner.Interface().(*pb.Blob)
		if isBlob && !counted[blob.GetSha256()] {
			counted[blob.GetSha256()] = true
			total += blob.GetSize()
		}
		return nil
	})
	return total
}

// StateSize is about how many bytes it takes to store one more state of a run.
func StateSize(record *pb.Record) uint64 {
	rest, _ := splitHistory(record)
	return uint64(proto.Size(rest)) + MessageOverhead
}
