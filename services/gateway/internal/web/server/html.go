package server

import (
	"html/template"
	"io"
	"log/slog"
	"net/http"

	"github.com/greenlight/greenlight/internal/report/page"
)

// WriteHTML answers with a template. It writes nothing of a page unless it has all of it.
func WriteHTML(w http.ResponseWriter, code int, t *template.Template, data any) {
	html, err := page.Render(t, data)
	if err != nil {
		slog.Error("render a page", "template", t.Name(), "error", err)
		http.Error(w, "The page met a bug in Greenlight, and the gateway's log has the details.", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(code)
	_, _ = io.WriteString(w, html) // it fails only if the browser has gone
}
