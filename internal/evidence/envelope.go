// Package evidence writes and reads a run's signed record: an in-toto statement in a DSSE envelope.
package evidence

import (
	"bytes"
	"cmp"
	"context"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"

	intoto "github.com/in-toto/attestation/go/v1"
	"github.com/secure-systems-lab/go-securesystemslib/dsse"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

const (
	payloadType   = "application/vnd.in-toto+json"
	predicateType = "urn:greenlight:evidence:v1"
	// unapprovedType keeps a reader who trusts predicateType from taking a mere verdict for an approved change.
	unapprovedType = "urn:greenlight:verification:v1"
)

// Limits in bytes, as a file is signed and verified in memory.
const (
	// MaxCode is for the patch and the uncommitted work together.
	MaxCode = 64 << 20
	MaxFile = 256 << 20
)

// Sign gives the file. The same evidence and key give the same bytes.
func Sign(ctx context.Context, evidence *pb.Evidence, key ed25519.PrivateKey) ([]byte, error) {
	run := evidence.GetRun()
	statement := &intoto.Statement{
		Type: intoto.StatementTypeUri, PredicateType: predicateType, Predicate: new(structpb.Struct),
		Subject: []*intoto.ResourceDescriptor{{
			Name:   "tree",
			Digest: map[string]string{intoto.AlgorithmGitTree.String(): run.GetDiff().GetTree()},
		}},
	}
	if commit := run.GetDelivery().GetCommit(); commit != "" {
		statement.Subject = append(statement.Subject, &intoto.ResourceDescriptor{
			Name:   run.GetBranch(),
			Digest: map[string]string{intoto.AlgorithmGitCommit.String(): commit},
		})
	}
	if runs.ChecksHead(run) {
		statement.Subject = append(statement.Subject, &intoto.ResourceDescriptor{
			Name:   "head",
			Digest: map[string]string{intoto.AlgorithmGitCommit.String(): run.GetRange().GetHead()},
		})
	}
	if evidence.GetUnapproved() {
		statement.PredicateType = unapprovedType
	}
	if err := convert(evidence, statement.GetPredicate()); err != nil {
		return nil, err
	}
	spaced, err := protojson.Marshal(statement) // its white space differs from build to build
	var payload bytes.Buffer
	if err := cmp.Or(err, json.Compact(&payload, spaced)); err != nil {
		return nil, err
	}
	own, err := signerVerifier(key.Public().(ed25519.PublicKey), key)
	if err != nil {
		return nil, err
	}
	signer, err := dsse.NewEnvelopeSigner(own)
	if err != nil {
		return nil, err
	}
	envelope, err := signer.SignPayload(ctx, payloadType, payload.Bytes())
	if err != nil {
		return nil, err
	}
	return json.Marshal(envelope) // with no line ending, which a checkout or an upload might convert
}

var errAltered = errors.New("the file is not as it was signed")

// Verify reads a file, if it is to the byte what Sign gave with that key.
func Verify(ctx context.Context, file []byte, key ed25519.PublicKey) (*pb.Evidence, error) {
	var envelope dsse.Envelope
	if json.Unmarshal(file, &envelope) != nil || envelope.PayloadType != payloadType || len(envelope.Signatures) != 1 {
		return nil, errors.New("the file is not from `greenlight evidence`, or has been altered")
	}
	signature := envelope.Signatures[0]
	if signature.KeyID != KeyID(key) {
		return nil, fmt.Errorf("the file names the key %.60q, and the trusted one is %s; "+
			"if you trust its signer, give their key with --public-key", signature.KeyID, KeyID(key))
	}
	trusted, err := signerVerifier(key, nil)
	if err != nil {
		return nil, err
	}
	verifier, err := dsse.NewEnvelopeVerifier(trusted)
	if err != nil {
		return nil, err
	}
	_, payload, err := verifier.VerifyAndDecode(ctx, &envelope)
	if err != nil {
		return nil, errAltered
	}
	// The signature covers the payload, not its spelling in JSON and base64. So only one spelling is taken.
	raw, _ := base64.StdEncoding.DecodeString(signature.Sig)
	envelope.Payload = base64.StdEncoding.EncodeToString(payload)
	envelope.Signatures[0].Sig = base64.StdEncoding.EncodeToString(raw)
	canonical, err := json.Marshal(envelope)
	if err != nil || !bytes.Equal(canonical, file) {
		return nil, fmt.Errorf("%w: it has been reformatted, or something was added, such as a final newline", errAltered)
	}
	return readStatement(payload)
}

var errUnreadable = errors.New("the file is signed, but holds no evidence that this Greenlight can read; upgrade it")

// readStatement takes the evidence out of a payload whose signature has been checked.
func readStatement(payload []byte) (*pb.Evidence, error) {
	statement := new(intoto.Statement)
	err := lenient.Unmarshal(payload, statement)
	isKnown := statement.GetPredicateType() == predicateType || statement.GetPredicateType() == unapprovedType
	if err != nil || !isKnown {
		return nil, errUnreadable
	}
	evidence := new(pb.Evidence)
	if err := convert(statement.GetPredicate(), evidence); err != nil {
		return nil, errUnreadable
	}
	return evidence, nil
}

// lenient lets a later release add to a run.
var lenient = protojson.UnmarshalOptions{DiscardUnknown: true}

// convert goes by way of JSON.
func convert(from, to proto.Message) error {
	data, err := protojson.Marshal(from)
	if err != nil {
		return err
	}
	return lenient.Unmarshal(data, to)
}
