// Package evidence writes and reads a run's signed record: an in-toto statement in a DSSE envelope.
package evidence

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/secure-systems-lab/go-securesystemslib/dsse"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

const payloadType = "application/vnd.in-toto+json"

// Limits in bytes, as a file is signed and verified in memory.
const (
	// MaxCode is for the patch and the uncommitted work together.
	MaxCode = 64 << 20
	MaxFile = 256 << 20
)

// Sign gives the file. The same evidence and key give the same bytes.
func Sign(ctx context.Context, evidence *pb.Evidence, key ed25519.PrivateKey) ([]byte, error) {
	payload, err := writeStatement(evidence)
	if err != nil {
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
	envelope, err := signer.SignPayload(ctx, payloadType, payload)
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
