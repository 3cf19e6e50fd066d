package bus

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// Format is the version of the stored data that this build writes. What is in an earlier one is upgraded as it is read.
const Format = 4

// maxInline keeps messages well under the server's limit of 1 MiB.
const maxInline = 256 << 10

func checkFormat(format uint32) error {
	if format > Format {
		return fmt.Errorf("%w (the format is %d, and this build reads up to %d)", ErrNewerFormat, format, Format)
	}
	return nil
}

func (b *Bus) encode(ctx context.Context, scope, id string, m proto.Message) ([]byte, error) {
	envelope := &pb.Envelope{Format: Format, Id: id}
	if record, isState := m.(*pb.Record); isState {
		rest, pages, err := b.storeHistory(ctx, scope, record)
		if err != nil {
			return nil, err
		}
		m, envelope.Pages = rest, pages
	}
	body, err := proto.Marshal(m)
	if err != nil {
		return nil, err
	}
	envelope.Body = &pb.Envelope_Inline{Inline: body}
	if len(body) > maxInline {
		// The blob is stored first, so no reader meets a reference to nothing.
		blob, err := b.PutBytes(ctx, scope, body)
		if err != nil {
			return nil, err
		}
		envelope.Body = &pb.Envelope_Blob{Blob: blob}
	}
	return proto.Marshal(envelope)
}

// Decode unwraps the data of a stored message into m. A journal's entries are for DecodeEntry.
func (b *Bus) Decode(ctx context.Context, data []byte, m proto.Message) error {
	var envelope pb.Envelope
	if err := proto.Unmarshal(data, &envelope); err != nil {
		return err
	}
	if err := checkFormat(envelope.GetFormat()); err != nil {
		return err
	}
	body, err := b.readBody(ctx, &envelope)
	if errors.Is(err, ErrNotFound) {
		return b.explainMissing(ctx, &envelope, err)
	}
	if err != nil {
		return err
	}
	if err := proto.Unmarshal(body, m); err != nil {
		return err
	}
	record, isState := m.(*pb.Record)
	if isState && envelope.GetFormat() < typedFormat {
		upgradeRecord(record)
	}
	return nil
}

// DecodeEntry unwraps an entry of a journal. Its job has the ids from the subject.
func (b *Bus) DecodeEntry(ctx context.Context, subject string, data []byte) (*pb.Entry, error) {
	entry := new(pb.Entry)
	if err := b.Decode(ctx, data, entry); err != nil {
		return nil, err
	}
	run, job := Address(subject)
	if entry.GetJob() == nil {
		upgradeEntry(entry, job)
	}
	entry.Job.RunId, entry.Job.Id = run, job
	return entry, nil
}

// Inherited reads the conversation that a fork took over. It is empty for any other run.
func (b *Bus) Inherited(ctx context.Context, record *pb.Record) ([]*pb.Entry, error) {
	var conversation pb.Conversation
	if err := b.GetMessage(ctx, record.GetInherited(), &conversation); err != nil {
		return nil, err
	}
	for _, entry := range conversation.GetEntries() {
		if entry.GetJob() == nil {
			upgradeEntry(entry, "")
		}
	}
	return conversation.GetEntries(), nil
}

// readBody joins an envelope's pages and its own message. To decode messages that are joined is to merge them.
func (b *Bus) readBody(ctx context.Context, envelope *pb.Envelope) ([]byte, error) {
	history, err := b.readPages(ctx, envelope.GetPages())
	if err != nil {
		return nil, err
	}
	body := bytes.NewBuffer(history)
	body.Write(envelope.GetInline())
	if envelope.GetBlob() != nil {
		err = b.Get(ctx, envelope.GetBlob(), body)
	}
	return body.Bytes(), err
}

// explainMissing lets ErrNotFound stand only for a run that has been removed, as readers drop its messages on that word.
func (b *Bus) explainMissing(ctx context.Context, envelope *pb.Envelope, missing error) error {
	named := envelope.GetBlob()
	if named == nil {
		named = envelope.GetPages()[0]
	}
	_, err := b.Last(ctx, StateSubject(named.GetScope()))
	switch {
	case errors.Is(err, ErrNotFound):
		return missing
	case err != nil:
		return err
	}
	return fmt.Errorf("%w: %s", ErrIncomplete, missing.Error())
}
