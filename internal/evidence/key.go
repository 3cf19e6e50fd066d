package evidence

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/hex"
	"encoding/json"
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
func PEM(key ed25519.PrivateKey) string { return PublicPEM(key.Public().(ed25519.PublicKey)) }

// PublicPEM is a public key in PEM form.
func PublicPEM(key ed25519.PublicKey) string {
	der, _ := x509.MarshalPKIXPublicKey(key)
	return string(pem.EncodeToMemory(&pem.Block{Type: signerverifier.PublicKeyPEM, Bytes: der}))
}

var lineBreak = regexp.MustCompile(`^\s+|\s*[\r\n]\s*`)

// ParseKeys reads one or more keys in PEM form, however an editor has saved or indented them. It passes over other blocks.
func ParseKeys(saved string) (keys []ed25519.PublicKey, err error) {
	text := []byte(lineBreak.ReplaceAllString(prose.Decoded(saved), "\n"))
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		parsed, _ := x509.ParsePKIXPublicKey(block.Bytes)
		if key, ok := parsed.(ed25519.PublicKey); ok {
			keys = append(keys, key)
		}
	}
	if len(keys) == 0 {
		return nil, errors.New("it holds no Ed25519 public key in PEM form; the signer gets theirs with `greenlight evidence --public-key`")
	}
	return keys, nil
}

// ChooseKey gives the trusted key that a file names as its signer, or else the first. Only Verify shows that the file is right in that.
func ChooseKey(file []byte, trusted []ed25519.PublicKey) ed25519.PublicKey {
	var envelope struct{ Signatures []dsse.Signature }
	_ = json.Unmarshal(file, &envelope) // Verify says what is wrong with the file
	for _, key := range trusted {
		if len(envelope.Signatures) > 0 && envelope.Signatures[0].KeyID == KeyID(key) {
			return key
		}
	}
	return trusted[0]
}

// signerVerifier can only verify if private is nil.
func signerVerifier(public ed25519.PublicKey, private ed25519.PrivateKey) (dsse.SignerVerifier, error) {
	return signerverifier.NewED25519SignerVerifierFromSSLibKey(&signerverifier.SSLibKey{
		KeyID: KeyID(public), KeyVal: signerverifier.KeyVal{Public: hex.EncodeToString(public), Private: hex.EncodeToString(private)},
	})
}
