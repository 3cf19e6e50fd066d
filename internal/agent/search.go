package agent

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// Bounds on what one search puts into the conversation.
const (
	maxMatches     = 100
	maxMatchRunes  = 200
	maxContext     = 50
	maxSearchBytes = 12 << 10
)

type searchArgs struct {
	Pattern string `json:"pattern"`
	Path    string `json:"path,omitempty"`
	Glob    string `json:"glob,omitempty"`
	Context int    `json:"context,omitempty" description:"Lines around each match."`
}

func (f Files) search(ctx context.Context, args searchArgs) (*pb.ToolResult, error) {
	paths, err := f.choose(args.Path, args.Glob)
	if err != nil {
		return nil, err
	}
	pattern, err := regexp.Compile(args.Pattern)
	if err != nil {
		return nil, Mistakef("%v; put a backslash before characters such as ( and [ to find them as they are", err)
	}
	found := matches{context: min(max(args.Context, 0), maxContext)}
	for _, name := range paths {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if !found.addFile(name, textOf(f.View, name), pattern) {
			return Text("%s[Those are the first %d lines that match. Narrow the search for the rest.]", &found.text, found.count), nil
		}
	}
	if found.count == 0 {
		return Text("No match in %d files.", len(paths)), nil
	}
	return Text("%s", strings.TrimSuffix(found.text.String(), "\n")), nil
}

// matches are the result of a search so far.
type matches struct {
	context int
	count   int
	text    strings.Builder
}

// addFile reports whether there was room for all of a file's matches.
func (m *matches) addFile(name string, text []byte, pattern *regexp.Regexp) bool {
	if len(text) == 0 {
		return true
	}
	lines := splitLines(text)
	shown := 0
	for i, line := range lines {
		if !pattern.MatchString(strings.TrimRight(line, "\r")) {
			continue
		}
		if m.count == maxMatches || m.text.Len() > maxSearchBytes {
			return false
		}
		m.count++
		if m.context == 0 {
			fmt.Fprintf(&m.text, "%s:%d:%s\n", name, i+1, clip([]byte(line), maxMatchRunes))
			continue
		}
		first, last := max(i+1-m.context, shown+1), min(i+1+m.context, len(lines))
		if shown == 0 || first > shown+1 {
			fmt.Fprintf(&m.text, "== %s\n", name)
		}
		for n := first; n <= last; n++ {
			fmt.Fprintf(&m.text, "%d\t%s\n", n, clip([]byte(lines[n-1]), maxMatchRunes))
		}
		shown = last
	}
	return true
}
