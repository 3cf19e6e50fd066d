package web

import (
	"cmp"
	"net/http"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/greenlight/greenlight/internal/report"
)

var httpStatuses = map[codes.Code]int{
	codes.InvalidArgument:    http.StatusUnprocessableEntity,
	codes.Unauthenticated:    http.StatusUnauthorized,
	codes.PermissionDenied:   http.StatusForbidden,
	codes.NotFound:           http.StatusNotFound,
	codes.FailedPrecondition: http.StatusConflict,
	codes.AlreadyExists:      http.StatusConflict,
	codes.ResourceExhausted:  http.StatusTooManyRequests,
	codes.Internal:           http.StatusInternalServerError,
}

func httpStatus(err error) int {
	return cmp.Or(httpStatuses[status.Code(err)], http.StatusServiceUnavailable)
}

// explain gives an error's own words, which name the cause and the next step.
func explain(err error) string {
	return strings.TrimPrefix(status.Convert(err).Message(), "validation error: ")
}

// refusalNotice tells someone what became of their form. A call that broke off may have been carried out all the same.
func refusalNotice(err error) report.Remark {
	if httpStatus(err) >= http.StatusInternalServerError {
		return report.Remark{Text: "The server did not confirm that, and it is safe to send it again: " + explain(err), Tone: report.Bad}
	}
	return report.Remark{Text: "Nothing was changed: " + explain(err), Tone: report.Bad}
}

type problemPage struct {
	frame
	Explanation, Path string
	SignedOut         bool
}

// showProblem is for when the page that was asked for cannot be shown at all.
func (s *site) showProblem(w http.ResponseWriter, r *request, err error) {
	code := httpStatus(err)
	s.render(w, code, "problem.tmpl", problemPage{
		frame:       frame{Me: r.me, Title: http.StatusText(code), Unsent: typedText(r.PostForm)},
		Explanation: explain(err),
		Path:        r.URL.EscapedPath(),
		SignedOut:   code == http.StatusUnauthorized,
	})
}
