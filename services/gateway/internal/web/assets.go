package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"time"

	"github.com/greenlight/greenlight/internal/report/page"
)

//go:embed static
var staticFiles embed.FS

// assets are the files under /static/, by name.
type assets map[string][]byte

func newAssets() assets {
	all := assets{}
	entries, _ := staticFiles.ReadDir("static") // what is embedded can be read
	for _, entry := range entries {
		all[entry.Name()], _ = staticFiles.ReadFile("static/" + entry.Name())
	}
	all["app.css"] = append([]byte(page.Style), all["app.css"]...)
	return all
}

// ServeHTTP has a browser check its copy each time, so that no page meets the scripts of an earlier release.
func (a assets) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	content, found := a[name]
	if !found {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", fmt.Sprintf(`"%.12x"`, sha256.Sum256(content)))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}
