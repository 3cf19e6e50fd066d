package web

import (
	"maps"
	"net/http"
	"net/url"
	"slices"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/services/gateway/internal/web/links"
)

// link is a path with a query, changed by some names and values in turn. An empty value removes its name.
func link(path string, query url.Values, changes ...string) string {
	changed := url.Values{}
	maps.Copy(changed, query)
	for pair := range slices.Chunk(changes, 2) {
		changed.Set(pair[0], pair[1])
	}
	maps.DeleteFunc(changed, func(name string, _ []string) bool { return changed.Get(name) == "" })
	if len(changed) == 0 {
		return path
	}
	return path + "?" + changed.Encode()
}

// redirectToRun goes to a run's page, and tells the script there which draft has been sent.
func redirectToRun(w http.ResponseWriter, r *request, run *pb.Run, draft string) {
	http.Redirect(w, r.Request, link(links.Run(run.GetId()), nil, "sent", draft), http.StatusSeeOther)
}
