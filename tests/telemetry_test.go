package tests

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	neturl "net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"go.yaml.in/yaml/v3"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/modeltest"
	"github.com/greenlight/greenlight/internal/testbed"
)

func TestARunIsOneTraceAcrossFourProcessesAndItsLogsNameIt(t *testing.T) {
	w, url := newWorld(t, greeting, doing([]string{"greeting"}, command("echo hello > greeting # private"))), startNATS(t)
	var (
		mu       sync.Mutex
		spans    = map[string]*otlp.Span{}
		services = map[string]bool{}
	)
	sink := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var batch collector.ExportTraceServiceRequest
		body, err := io.ReadAll(r.Body)
		assert.NoError(t, errors.Join(err, proto.Unmarshal(body, &batch)))
		assert.NotContains(t, string(body), "private")
		mu.Lock()
		defer mu.Unlock()
		for _, process := range batch.GetResourceSpans() {
			services[regexp.MustCompile(`greenlight-\w+`).FindString(process.GetResource().String())] = true
			for _, span := range process.GetScopeSpans()[0].GetSpans() {
				spans[string(span.GetSpanId())] = span
			}
		}
	}))
	t.Cleanup(sink.Close)
	w.set("OTEL_EXPORTER_OTLP_ENDPOINT=" + sink.URL)
	gateway, address := w.startServer("gateway", "--nats", url)
	processes := []*process{gateway}
	for _, service := range bus.Services[1:] {
		processes = append(processes, w.start("serve", service, "--nats", url, "--json"))
	}
	w.set("GREENLIGHT_SERVER=" + address)
	waiting := w.json(3, "run", "Greet in private")
	api, ctx := w.dial(address)
	_, err := api.Approve(metadata.AppendToOutgoingContext(ctx, "traceparent",
		"00-"+strings.Repeat("ab", 16)+"-"+strings.Repeat("cd", 8)+"-01"),
		&pb.ApproveRequest{RunId: waiting.GetId(), ApprovalId: waiting.GetApproval().GetId()})
	require.NoError(t, err)
	w.json(3, "watch", waiting.GetId())
	w.json(0, "approve", waiting.GetId())
	for _, p := range processes {
		require.NoError(t, p.Process.Signal(syscall.SIGTERM))
		require.Regexp(t, `job started.*run\W+`+waiting.GetId()+`.*job\W+\d-`, p.wait().exits(0).stderr)
	}

	mu.Lock()
	defer mu.Unlock()
	require.Len(t, services, 4)
	paths, links, sum := map[string]*otlp.Span{}, 0, sha256.Sum256([]byte(waiting.GetId()))
	for _, span := range spans {
		require.Equal(t, sum[:16], span.GetTraceId())
		path := span.GetName()
		for up := span; len(up.GetParentSpanId()) > 0; path = up.GetName() + " > " + path {
			up = spans[string(up.GetParentSpanId())]
			require.NotNil(t, up, "%s has no parent", path)
		}
		paths[path], links = span, links+len(span.GetLinks())
	}
	require.Subset(t, slices.Collect(maps.Keys(paths)), []string{
		"run", "run > greenlight.v1.RunService/CreateRun", "run > job prepare > command", "run > job plan > chat scripted",
		"run > await plan approval", "run > greenlight.v1.RunService/Approve",
		"run > job execute > open sandbox",
		"run > job execute > execute_tool run_command > command",
		"run > job check > command",
		"run > job review > chat scripted",
		"run > job deliver",
	})
	require.Regexp(t, `gen_ai.request.model".*scripted.*gen_ai.usage.input_tokens".*int_value:\s*[1-9]`,
		paths["run > job plan > chat scripted"].String())
	require.Equal(t, 1, links, "to the caller's own trace")
}

// prometheus starts a real one on some targets and the shipped rules, and returns a function that reads its API.
func (w *world) prometheus(rules string, targets ...string) func(path string, into any) {
	if _, err := exec.LookPath("prometheus"); err != nil {
		w.Skip("needs prometheus")
	}
	list, _ := json.Marshal(targets)
	config := fmt.Sprintf(`{global: {scrape_interval: 1s, evaluation_interval: 1s}, rule_files: [%q], `+
		`scrape_configs: [{job_name: greenlight, static_configs: [{targets: %s}]}]}`, rules, list)
	free, err := new(net.ListenConfig).Listen(w.Context(), "tcp", "127.0.0.1:0")
	require.NoError(w, errors.Join(err, free.Close()))
	address := free.Addr().String()
	w.command("prometheus", "--config.file", w.file(config), "--storage.tsdb.path", w.TempDir(), "--web.listen-address", address).start().
		await("Server is ready")
	return func(path string, into any) {
		code, body := get(w.T, "http://"+address+"/api/v1/"+path)
		require.Equal(w, http.StatusOK, code, "%s: %s", path, body)
		require.NoError(w, json.Unmarshal([]byte(body), into))
	}
}

func TestTheDashboardAndTheAlertsWorkOnARealPrometheus(t *testing.T) {
	s, arrived := halfway()
	s.Planner = append(s.Planner, modeltest.Reply{Status: http.StatusBadRequest})
	w, url := newWorld(t, greeting, s), startNATS(t)
	w.set("GREENLIGHT_NATS="+url, "GREENLIGHT_LEASE=5s", "GREENLIGHT_PRICE=scripted=1/10", "GREENLIGHT_SLOTS=1")
	var targets []string
	monitored := func(args ...string) *process {
		p, monitor := w.monitored(args...)
		targets = append(targets, strings.TrimPrefix(monitor, "http://"))
		return p
	}
	for _, service := range []string{"gateway", "planner", "verifier"} {
		monitored(service).await("msg=ready")
	}
	monitored("planner", "--model-key-file", "/missing")
	rules, _ := filepath.Abs("../deploy/monitoring/alerts.yaml")
	doomed := w.start("serve", "executor")
	first := w.json(3, "run", "Greet").GetId()
	follower := w.start("approve", first)
	testbed.Receive(t, arrived)
	require.NoError(t, doomed.Process.Signal(syscall.SIGSTOP))
	key := filepath.Join(t.TempDir(), "key")
	monitored("executor", "--model-key-file", key)
	api := w.prometheus(rules, targets...)
	// query awaits an answer, as Prometheus announces no scrape.
	query := func(expression string) (value string) {
		require.Eventually(t, func() bool {
			var answer struct {
				Data struct{ Result []struct{ Value [2]any } }
			}
			api("query?query="+neturl.QueryEscape(strings.ReplaceAll(expression, "$__rate_interval", "5m")), &answer)
			for _, series := range answer.Data.Result {
				value = fmt.Sprint(series.Value[1])
				if value != "NaN" {
					return true
				}
			}
			return false
		}, 2*time.Minute, 200*time.Millisecond, expression)
		return value
	}
	require.Equal(t, "1", query(`greenlight_queue_jobs{queue="executor"}`), "a job that has been taken counts")
	second := strings.TrimSpace(w.cli("run", "Greet", "--detach").exits(0).stdout)
	query(`ALERTS{alertname="GreenlightJobsWait", queue="executor"}`)
	query(`ALERTS{alertname="GreenlightNoWorker", queue="executor"}`)
	require.NoError(t, errors.Join(doomed.Process.Kill(), os.Rename(w.file("a-key"), key)))
	follower.wait().exits(3)
	w.json(3, "watch", second)
	query(`count(greenlight_sandbox_start_seconds_count) > 0`)
	w.model.Add(greet())
	w.json(3, "continue", second)
	w.json(3, "approve", second)
	w.json(0, "approve", first)
	w.json(4, "reject", second)
	w.model.Add(script{Planner: slices.Repeat(replies{{Status: http.StatusBadRequest}}, 5)})
	for range 5 {
		w.json(3, "run", "Greet")
	}

	query(`greenlight_recoveries_total{queue="executor", after="died"} == 1`)
	query(`greenlight_runs_ended_total{state="succeeded"} == 1`)
	var plannerTokens uint64
	for _, id := range []string{first, second} {
		plannerTokens += w.json(0, "show", id).GetUsageByRole()["planner"].GetInputTokens()
	}
	query(fmt.Sprintf(`sum(greenlight_model_tokens_total{role="planner", kind="input"}) == %d`, plannerTokens))
	for _, name := range []string{"NotReady", "RunsNeedAttention", "ModelFails"} {
		query(`ALERTS{alertname="Greenlight` + name + `"}`)
	}
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	var shipped struct {
		Groups []struct{ Rules []struct{ Expr string } }
	}
	panels, err := os.ReadFile("../deploy/monitoring/dashboard.json")
	text, also := os.ReadFile(rules)
	require.NoError(t, errors.Join(err, also, json.Unmarshal(panels, &dashboard), yaml.Unmarshal(text, &shipped)))
	require.NotEmpty(t, dashboard.Panels)
	for _, panel := range dashboard.Panels {
		query(panel.Targets[0].Expr)
	}
	for _, rule := range shipped.Groups[0].Rules { // less its condition, each finds its series
		query(regexp.MustCompile(`^absent| (>|==) [\d.]+( unless.*)?$`).ReplaceAllString(rule.Expr, ""))
	}
}
