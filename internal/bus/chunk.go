package bus

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"

	"github.com/nats-io/nats.go/jetstream"
)

// readChunk gives the data of the first message under a subject, so that a later write spoils nothing.
//
// It makes the request that Stream.GetMsg would. The server answers with base64 inside JSON, which encoding/json
// walks three times: for a large blob, that took longer than all else that a run does with it.
func (b Blobs) readChunk(ctx context.Context, subject string) ([]byte, error) {
	request, err := json.Marshal(map[string]any{"seq": 1, "next_by_subj": subject})
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithTimeout(ctx, requestTimeout)
	defer stop()
	endpoint := jetstream.DefaultAPIPrefix + "STREAM.MSG.GET." + b.stream.CachedInfo().Config.Name
	reply, err := b.client.JS.Conn().RequestWithContext(ctx, endpoint, request)
	if err != nil {
		return nil, err
	}
	return chunkIn(reply.Data)
}

// chunkIn reads the server's answer. It cuts the base64 out unparsed: the blob's digest shows whether the data is right.
func chunkIn(reply []byte) ([]byte, error) {
	_, rest, hasData := bytes.Cut(reply, []byte(`"data":"`))
	if hasData {
		encoded, _, _ := bytes.Cut(rest, []byte(`"`))
		return base64.StdEncoding.AppendDecode(nil, encoded)
	}
	var answer struct{ Error *jetstream.APIError }
	err := json.Unmarshal(reply, &answer)
	switch {
	case err != nil:
		return nil, err
	case answer.Error == nil:
		return nil, jetstream.ErrInvalidJetStreamResponse
	case answer.Error.ErrorCode == jetstream.JSErrCodeMessageNotFound:
		return nil, ErrNotFound
	}
	return nil, answer.Error
}
