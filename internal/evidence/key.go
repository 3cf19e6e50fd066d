package evidence

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"regexp"

	"github.com/secure-systems-lab/go-securesystemslib/dsse"
	"github.com/secure-systems-lab/go-securesystemslib/signerverifier"

	"github.com/greenlight/greenlight/internal/prose"
)

// KeyID is a key's fingerprint, in the form that OpenSSH gives it.
func KeyID(key ed25519.PublicKey) string {
	id, _ := dsse.SHA256KeyID(key) // it fails only for other kinds of key
	return id
}

// PEM is the public half of a key.
func PEM(key ed25519.PrivateKey) string {
	der, _ := x509.MarshalPKIXPublicKey(key.Public())
	return string(pem.EncodeToMemory(&pem.Block{Type: signerverifier.PublicKeyPEM, Bytes: der}))
}

var lineBreak = regexp.MustCompile(`^\s+|\s*[\r\n]\s*`)

// ParseKey reads what PEM gave, however an editor has saved or indented it.
func ParseKey(saved string) (ed25519.PublicKey, error) {
	if block, _ := pem.Decode([]byte(lineBreak.ReplaceAllString(prose.Decoded(saved), "\n"))); block != nil {
		parsed, _ := x509.ParsePKIXPublicKey(block.Bytes)
		if key, ok := parsed.(ed25519.PublicKey); ok {
			return key, nil
		}
	}
	return nil, errors.New("it holds no Ed25519 public key in PEM form; the signer gets theirs with `greenlight evidence --public-key`")
}

// signerVerifier can only verify if private is nil.
func signerVerifier(public ed25519.PublicKey, private ed25519.PrivateKey) (dsse.SignerVerifier, error) {
	return signerverifier.NewED25519SignerVerifierFromSSLibKey(&signerverifier.SSLibKey{
		KeyID: KeyID(public), KeyVal: signerverifier.KeyVal{Public: hex.EncodeToString(public), Private: hex.EncodeToString(private)},
	})
}
