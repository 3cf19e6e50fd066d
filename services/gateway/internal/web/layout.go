package web

import (
	"cmp"
	"net/http"
)

const layoutCookie = "greenlight_diff"

// layoutOf is "split" or "unified", as the person last chose.
func layoutOf(r *request) string {
	var remembered string
	if cookie, err := r.Cookie(layoutCookie); err == nil {
		remembered = cookie.Value
	}
	if cmp.Or(r.URL.Query().Get("view"), remembered) == "split" {
		return "split"
	}
	return "unified"
}

func rememberLayout(w http.ResponseWriter, r *request) {
	const year = 365 * 24 * 60 * 60
	if r.URL.Query().Has("view") {
		http.SetCookie(w, &http.Cookie{
			Name: layoutCookie, Value: layoutOf(r), Path: "/", MaxAge: year, HttpOnly: true, SameSite: http.SameSiteLaxMode,
		})
	}
}
