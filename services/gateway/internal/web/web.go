// Package web is the review page. It calls the API with each request's context, so it can do only what the signed-in person may.
package web

import (
	"embed"
	"net/http"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

//go:embed static
var static embed.FS

// New returns the pages. Only /static/ may be served to someone who has not signed in.
func New(api pb.RunServiceClient) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /static/", http.FileServerFS(static))
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) {
		me, err := api.WhoAmI(r.Context(), &pb.WhoAmIRequest{})
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		_, _ = w.Write([]byte("Signed in as " + me.GetName()))
	})
	return mux
}
