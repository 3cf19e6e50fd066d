package model_test

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws/protocol/eventstream"
	"github.com/stretchr/testify/require"

	"github.com/greenlight/greenlight/internal/model"
)

// asMessages gives the events that the Messages API would answer a cloud's request with.
func asMessages(r *http.Request) string {
	var body map[string]any
	_ = json.NewDecoder(r.Body).Decode(&body)
	delete(body, "anthropic_version")
	body["stream"] = true
	data, _ := json.Marshal(body)
	request := httptest.NewRequestWithContext(r.Context(), http.MethodPost, "/v1/messages", bytes.NewReader(data))
	request.Header.Set("Anthropic-Version", "2023-06-01")
	recorder := httptest.NewRecorder()
	scripted(reading("Hm."))(recorder, request)
	return recorder.Body.String()
}

func (s *server) inCloud(api string) *server {
	return s.with(func(e *model.Endpoint) { e.API, e.APIKey, e.BaseURL = api, "", strings.TrimSuffix(e.BaseURL, "/v1") })
}

func TestBedrockIsSignedAndItsStreamRead(t *testing.T) {
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "AKIDTEST", "AWS_SECRET_ACCESS_KEY": "secret", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		"AWS_REGION": "", "AWS_DEFAULT_REGION": "", "AWS_PROFILE": "", "AWS_BEARER_TOKEN_BEDROCK": "",
	} {
		t.Setenv(name, value)
	}
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/vnd.amazon.eventstream")
		for line := range strings.Lines(asMessages(r)) {
			if data, isData := strings.CutPrefix(line, "data: "); isData {
				frame := eventstream.Message{}
				frame.Headers.Set(":message-type", eventstream.StringValue("event"))
				frame.Headers.Set(":event-type", eventstream.StringValue("chunk"))
				frame.Payload, _ = json.Marshal(map[string][]byte{"bytes": []byte(data)})
				_ = eventstream.NewEncoder().Encode(w, frame)
			}
		}
	}).inCloud(model.Bedrock)
	require.ErrorContains(t, s.failure(), "set AWS_REGION")

	t.Setenv("AWS_REGION", "eu-west-1")
	requireReading(t, s.reply(s.reply()))
	require.Contains(t, s.last(), `"thinking":"Hm."`)
	require.Equal(t, "/model/m/invoke-with-response-stream", s.requests[0].URL.Path)
	require.Regexp(t, `^AWS4-HMAC-SHA256 Credential=AKIDTEST/\d+/eu-west-1/bedrock/`, s.requests[0].Header.Get("Authorization"))
}

func TestVertexGetsATokenForItsServiceAccount(t *testing.T) {
	tokens := httptest.NewServer(answer(200, `{"access_token":"granted","token_type":"Bearer","expires_in":3600}`))
	defer tokens.Close()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	account, err := json.Marshal(map[string]string{
		"type": "service_account", "project_id": "shop", "client_email": "agent@example.com", "token_uri": tokens.URL,
		"private_key": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
	})
	require.NoError(t, err)
	file := filepath.Join(t.TempDir(), "account.json")
	for name, value := range map[string]string{
		"GOOGLE_APPLICATION_CREDENTIALS": file, "CLOUD_ML_REGION": "us-east5", "ANTHROPIC_VERTEX_PROJECT_ID": "",
		"GCE_METADATA_HOST": tokens.Listener.Addr().String(), // so that no library looks for a real one
	} {
		t.Setenv(name, value)
	}
	s := serve(t, func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, asMessages(r)) }).inCloud(model.Vertex)
	require.ErrorContains(t, s.failure(), "set GOOGLE_APPLICATION_CREDENTIALS")

	require.NoError(t, os.WriteFile(file, account, 0o600))
	requireReading(t, s.reply())
	require.Equal(t, "/v1/projects/shop/locations/us-east5/publishers/anthropic/models/m:streamRawPredict", s.requests[0].URL.Path)
	require.Equal(t, "Bearer granted", s.requests[0].Header.Get("Authorization"))
}
