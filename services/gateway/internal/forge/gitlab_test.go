package forge_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/greenlight/greenlight/services/gateway/internal/forge"
)

func TestAnEmojiOnGitLabIsNoEdit(t *testing.T) {
	for answer, want := range map[string]bool{
		`{"data": {"note": {"lastEditedBy": null}}}`:        false,
		`{"data": {"note": {"lastEditedBy": {"id": "1"}}}}`: true,
		`{"errors": [{"message": "no such field"}]}`:        true,
	} {
		_, project := inMemory(t, "http://forge.test", forge.GitLab, func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, answer)
		})
		client, err := project.Client()
		require.NoError(t, err)
		edited, err := client.WasEdited(t.Context(), forge.Comment{Updated: time.Now()})
		require.NoError(t, err)
		require.Equal(t, want, edited, answer)
	}
}

func TestAThreadOnGitLabIsReadUntilNoNoteCanHideInIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reads, updated := 0, "2000-01-01T00:00:00Z"
		_, project := inMemory(t, "http://forge.test", forge.GitLab, func(w http.ResponseWriter, r *http.Request) {
			switch {
			case strings.HasSuffix(r.URL.Path, "/issues"):
				_, _ = io.WriteString(w, `[{"id": 1, "iid": 1, "updated_at": "`+updated+`"}]`)
			case strings.HasSuffix(r.URL.Path, "/notes"):
				reads++
				_, _ = io.WriteString(w, `[{"id": 1}]`)
			default:
				_, _ = io.WriteString(w, "[]")
			}
		})
		client, err := project.Client()
		require.NoError(t, err)
		poll := func() {
			comments, err := client.Comments(t.Context(), time.Time{})
			require.NoError(t, err)
			require.Len(t, comments, 1)
			time.Sleep(time.Minute)
		}
		for range 20 {
			poll()
		}
		require.Equal(t, 4, reads)
		updated = "2000-01-01T00:20:00Z"
		poll()
		require.Equal(t, 5, reads)
	})
}
