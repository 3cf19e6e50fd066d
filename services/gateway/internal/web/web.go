// Package web is the review page. It calls the API with each request's context, so it can do only what the signed-in person may.
//
// Every page is whole as the server renders it, and every decision is a plain form. The scripts in static add live updates,
// files that load as they are needed, comments on lines and drafts.
package web

import (
	"embed"
	"html/template"
	"net/http"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/report/page"
	"github.com/greenlight/greenlight/services/gateway/internal/web/server"
)

//go:embed templates
var templateFiles embed.FS

// A site holds nothing of any person or run, so any gateway can answer any request.
type site struct {
	api       pb.RunServiceClient
	templates *template.Template
}

// New returns the pages. Only /static/ may be served to someone who has not signed in.
func New(api pb.RunServiceClient) http.Handler {
	parts := page.Parts().Funcs(templateFuncs())
	s := &site{api: api, templates: template.Must(parts.ParseFS(templateFiles, "templates/*.tmpl"))}
	mux := http.NewServeMux()
	mux.Handle("GET /static/{name}", newAssets())
	for pattern, handle := range map[string]handler{
		"GET /{$}":                       s.showInbox,
		"GET /events":                    s.streamInbox,
		"GET /new":                       s.showStart,
		"POST /new":                      s.start,
		"GET /runs/{id}":                 s.showRun,
		"POST /runs/{id}":                s.act,
		"GET /runs/{id}/plan":            s.showPlanEditor,
		"GET /runs/{id}/timeline":        s.showTimeline,
		"GET /runs/{id}/files":           s.showFiles,
		"GET /runs/{id}/drift":           s.showDrift,
		"GET /runs/{id}/events":          s.streamRun,
		"GET /runs/{id}/download/{name}": s.download,
	} {
		mux.Handle(pattern, s.serve(handle))
	}
	mux.Handle("GET /", s.serve(func(http.ResponseWriter, *request) error { return errNoPage }))
	return mux
}

var errNoPage = status.Error(codes.NotFound, "there is no page at this address")

// A request comes from someone whom the API knows.
type request struct {
	*http.Request
	me person
}

// A handler returns an error only if it has written nothing.
type handler func(http.ResponseWriter, *request) error

const maxFormBytes = 1 << 20

func (s *site) serve(handle handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, httpRequest *http.Request) {
		httpRequest.Body = http.MaxBytesReader(w, httpRequest.Body, maxFormBytes)
		r := &request{Request: httpRequest}
		err := s.identify(r)
		if err == nil {
			err = handle(w, r)
		}
		if err != nil {
			s.showProblem(w, r, err)
		}
	})
}

// identify reads the form first, so that whatever fails later can give back what was typed.
func (s *site) identify(r *request) (err error) {
	if err := readForm(r.Request); err != nil {
		return err
	}
	r.me.WhoAmIResponse, err = s.api.WhoAmI(r.Context(), &pb.WhoAmIRequest{})
	return err
}

func (s *site) render(w http.ResponseWriter, code int, name string, data any) {
	server.WriteHTML(w, code, s.templates.Lookup(name), data)
}
