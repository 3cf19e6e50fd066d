package evidence_test

import (
	"bytes"
	"crypto/ed25519"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	intoto "github.com/in-toto/attestation/go/v1"
	"github.com/secure-systems-lab/go-securesystemslib/dsse"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/evidence"
)

var (
	private = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	public  = private.Public().(ed25519.PublicKey)
)

func signed(t *testing.T, task string) (*pb.Evidence, []byte) {
	attested := &pb.Evidence{Patch: []byte{0, 0xff}, Run: &pb.Run{
		Spec:     &pb.RunSpec{Task: task},
		Branch:   "fix",
		Diff:     &pb.Diff{Tree: strings.Repeat("a", 40)},
		Delivery: &pb.Delivery{Commit: strings.Repeat("b", 40)},
	}}
	file, err := evidence.Sign(t.Context(), attested, private)
	require.NoError(t, err)
	return attested, file
}

func TestAFileIsAStatementThatOnlyItsKeyVerifies(t *testing.T) {
	attested, file := signed(t, "Fix <it> \u2028")
	read, err := evidence.Verify(t.Context(), file, public)
	require.NoError(t, err)
	require.True(t, proto.Equal(attested, read))

	var envelope dsse.Envelope
	var statement intoto.Statement
	require.NoError(t, json.Unmarshal(file, &envelope))
	payload, err := envelope.DecodeB64Payload()
	require.NoError(t, err)
	require.NoError(t, protojson.Unmarshal(payload, &statement))
	require.NoError(t, statement.Validate())
	require.Equal(t, strings.Repeat("b", 40), statement.GetSubject()[1].GetDigest()["gitCommit"])

	other, _, _ := ed25519.GenerateKey(nil)
	_, err = evidence.Verify(t.Context(), file, other)
	require.ErrorContains(t, err, "give their key with --public-key")
	_, err = evidence.Verify(t.Context(), bytes.Replace(file, []byte(evidence.KeyID(public)), []byte(evidence.KeyID(other)), 1), other)
	require.ErrorContains(t, err, "not as it was signed")
}

func TestAnyAlteredByteFails(t *testing.T) {
	for _, task := range []string{"a", "ab", "abc"} { // for each amount of slack in base64
		t.Run(task, func(t *testing.T) {
			t.Parallel()
			_, file := signed(t, task)
			fails := func(altered []byte) {
				if _, err := evidence.Verify(t.Context(), altered, public); err == nil && !bytes.Equal(altered, file) {
					t.Fatalf("this was taken: %s", altered)
				}
			}
			for i, b := range file {
				values := []byte{b ^ 1, b ^ 0x20}
				// Within the payload a change reaches the signature. Around it, every value is tried.
				nearAnEnd := i < 60 || i > bytes.Index(file, []byte(`","signatures"`))-5
				beforePadding := i+1 < len(file) && file[i+1] == '='
				tryEveryByte := nearAnEnd && (task == "a" || beforePadding)
				for value := 0; tryEveryByte && value < 256; value++ {
					values = append(values, byte(value))
				}
				for _, value := range values {
					fails(slices.Concat(file[:i], []byte{value}, file[i+1:]))
				}
				fails(slices.Concat(file[:i], file[i+1:]))
				for _, inserted := range []string{" ", `\n`} {
					fails(slices.Concat(file[:i], []byte(inserted), file[i:]))
				}
			}
			text := string(file)
			for _, altered := range []string{
				text + "\n", text + "{}", "\uFEFF" + text, `{"note":1,` + text[1:], `{"payload":"",` + text[1:],
				strings.Replace(text, "a", `\u0061`, 1),
				strings.Replace(text, evidence.KeyID(public), "", 1), strings.Replace(text, "}]", `},{"keyid":"","sig":""}]`, 1),
			} {
				fails([]byte(altered))
			}
		})
	}
}

func TestAKeyIsReadAsPeopleSaveIt(t *testing.T) {
	text := evidence.PEM(private)
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	for _, saved := range []string{
		text, strings.TrimSpace(text), "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n"), wide,
		"  " + strings.ReplaceAll(text, "\n", " \n  "), "Our key:\n" + text,
	} {
		keys, err := evidence.ParseKeys(saved)
		require.NoError(t, err, saved)
		require.Equal(t, []ed25519.PublicKey{public}, keys)
	}
	for _, saved := range []string{"", text[:60], "-----BEGIN PUBLIC KEY-----\nAAAA\n-----END PUBLIC KEY-----\n"} {
		_, err := evidence.ParseKeys(saved)
		require.ErrorContains(t, err, "no Ed25519 public key")
	}
}

func TestTestsAreComparedByName(t *testing.T) {
	tests := func(text string) (all []*pb.TestResult) {
		for _, field := range strings.Fields(text) {
			name, status, _ := strings.Cut(field, "=")
			test := &pb.TestResult{Check: 1, Name: name, Status: pb.TestStatus(pb.TestStatus_value["TEST_STATUS_"+strings.ToUpper(status)])}
			if family, _, parameters := strings.Cut(name, "["); parameters {
				test.Family = family
			}
			all = append(all, test)
		}
		return all
	}
	for _, c := range []struct{ attested, found, differing string }{
		{"a=passed b=failed c=skipped", "c=skipped b=failed a=passed", ""},
		{"a=passed b=failed c=passed", "a=skipped b=passed d=passed", "a b c d"},
		{"a=flaky b=passed c=flaky d=flaky", "a=failed b=flaky c=skipped", "c d"},
		{"a[1]=passed a[2]=passed", "a[2]=passed a[3]=passed", ""},
		{"a[1]=passed a[2]=passed b[1]=passed", "a[3]=passed b[2]=failed", "a[2] b[1] b[2]"},
	} {
		var names []string
		for _, difference := range evidence.Compare(tests(c.attested), tests(c.found)) {
			names = append(names, difference.GetName())
		}
		require.Equal(t, c.differing, strings.Join(names, " "), c)
	}
}
