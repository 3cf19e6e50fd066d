package docker

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhatNeedsBuildKitIsNamedWithItsLine(t *testing.T) {
	for dockerfile, want := range map[string]string{
		"FROM a\nRUN --mount=type=cache,target=/c make\n":         "line 2 has RUN --mount,",
		"FROM a\r\nrun \\\r\n # why\r\n  --network=host x\r\n":    "line 2 has RUN --network,",
		"FROM a\n\nRUN <<EOF\nmake\nEOF\n":                        "line 3 has a here-document",
		"FROM a\nRUN cat > f <<-'END'\n\tx\n\tEND":                "line 2 has a here-document",
		"FROM a\nCOPY --chown=1 --chmod=755 a b\n":                "line 2 has COPY --chmod,",
		"FROM --platform=$BUILDPLATFORM a\n":                      "line 1 has $BUILDPLATFORM",
		"FROM a\nONBUILD RUN --mount=type=secret,id=a true\n":     "line 2 has RUN --mount,",
		"FROM --platform=linux/amd64 a\nCOPY --from=0 a b\n":      "",
		"FROM a\nRUN docker run \\\n  --mount=x a\n":              "",
		"FROM a\nRUN echo $((1 <<SHIFT)) && cat <<< text\n":       "",
		"# syntax=docker/dockerfile:1\nFROM a\n# RUN --mount=x\n": "",
	} {
		if want == "" {
			assert.Empty(t, needsBuildKit(dockerfile), dockerfile)
		} else {
			assert.Contains(t, needsBuildKit(dockerfile), want, dockerfile)
		}
	}
}
