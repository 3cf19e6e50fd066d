package gateway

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

const (
	webhookTimeout  = 15 * time.Second
	webhookPatience = 24 * time.Hour
)

// A Webhook is called when a run waits or has ended. Calls are signed as Standard Webhooks lays down.
type Webhook struct {
	URL string
	Key []byte
}

// announce makes one try. The waits between tries grow with the notice's age.
func (g *Gateway) announce(ctx context.Context, run *pb.Run) (again time.Duration, err error) {
	err = g.present(ctx, run)
	if err == nil {
		err = g.Webhook.post(ctx, run)
	}
	if age := time.Since(run.GetUpdateTime().AsTime()); err != nil && age < webhookPatience {
		return min(max(age, time.Second), time.Hour), err
	}
	return 0, err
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

func (w Webhook) post(ctx context.Context, run *pb.Run) error {
	kind, when := "run.waiting", run.GetUpdateTime().AsTime()
	if runs.Final(run) {
		kind = "run.ended"
	}
	data, err := protojson.Marshal(withoutValues(run))
	if err != nil {
		return err
	}
	body, _ := json.Marshal(map[string]any{"type": kind, "timestamp": when, "data": json.RawMessage(data)})
	id := fmt.Sprintf("%s-%d", run.GetId(), when.UnixMicro())
	now := strconv.FormatInt(time.Now().Unix(), 10)
	signature := hmac.New(sha256.New, w.Key)
	_, _ = fmt.Fprintf(signature, "%s.%s.%s", id, now, body)

	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.URL, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = http.Header{
		"Content-Type": {"application/json"}, "Webhook-Id": {id}, "Webhook-Timestamp": {now},
		"Webhook-Signature": {"v1," + base64.StdEncoding.EncodeToString(signature.Sum(nil))},
	}
	client := http.Client{
		Timeout:       webhookTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := client.Do(request)
	if err != nil {
		return fmt.Errorf("the webhook does not answer: %w", errors.Unwrap(err)) // without the URL, which may be a secret
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the webhook answered %s", response.Status)
	}
	return nil
}
