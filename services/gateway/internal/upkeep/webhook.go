package upkeep

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

var webhookClient = &http.Client{
	Timeout:       15 * time.Second,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// A Webhook is called when a run waits or has ended. Calls are signed as Standard Webhooks lays down.
type Webhook struct {
	URL string
	Key []byte
}

func (w Webhook) post(ctx context.Context, run *pb.Run) error {
	body, err := noticeBody(run)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.URL, bytes.NewReader(body))
	if err != nil {
		return err
	}
	id := fmt.Sprintf("%s-%d", run.GetId(), run.GetUpdateTime().AsTime().UnixMicro())
	timestamp := strconv.FormatInt(time.Now().Unix(), 10)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Webhook-Id", id)
	request.Header.Set("Webhook-Timestamp", timestamp)
	request.Header.Set("Webhook-Signature", w.sign(id, timestamp, body))

	response, err := webhookClient.Do(request)
	if err != nil {
		return fmt.Errorf("the webhook does not answer: %w", errors.Unwrap(err)) // without the URL, which may be a secret
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the webhook answered %s", response.Status)
	}
	return nil
}

func (w Webhook) sign(id, timestamp string, body []byte) string {
	signature := hmac.New(sha256.New, w.Key)
	_, _ = fmt.Fprintf(signature, "%s.%s.%s", id, timestamp, body)
	return "v1," + base64.StdEncoding.EncodeToString(signature.Sum(nil))
}

func noticeBody(run *pb.Run) ([]byte, error) {
	kind := "run.waiting"
	if runs.Final(run) {
		kind = "run.ended"
	}
	data, err := protojson.Marshal(withoutValues(run))
	if err != nil {
		return nil, err
	}
	return json.Marshal(map[string]any{"type": kind, "timestamp": run.GetUpdateTime().AsTime(), "data": json.RawMessage(data)})
}

// withoutValues blanks a run's variables. People put passwords there, and a notice often ends up in a chat.
func withoutValues(run *pb.Run) *pb.Run {
	run = proto.CloneOf(run)
	blank := func(variables map[string]string) {
		for name := range variables {
			variables[name] = ""
		}
	}
	environment := run.GetSpec().GetEnvironment()
	blank(environment.GetEnv())
	for _, service := range environment.GetServices() {
		blank(service.GetEnv())
	}
	return run
}
