package merge

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/git"
	"github.com/greenlight/greenlight/internal/prose"
)

// An unmerged path is what merge-tree says of one.
type unmerged struct {
	// ancestor, work and base are its blobs, or "" where a side has none.
	ancestor, work, base string
	// special is set for a link or a submodule, which cannot hold markers.
	special bool
	// types are git's fixed names for its conflicts, and messages its sentences.
	types, messages []string
}

// readConflicts reads what `merge-tree -z` prints after the tree: the unmerged files, an empty field, and the messages.
func readConflicts(ctx context.Context, repo git.Repo, tree, report string) ([]*pb.Conflict, error) {
	fields := strings.Split(strings.TrimSuffix(report, "\x00"), "\x00")
	end := slices.Index(fields, "")
	if end < 0 {
		return nil, fmt.Errorf("git merge-tree gave no messages: %.200q", report)
	}
	files := readStages(fields[:end])
	if err := readMessages(fields[end+1:], files); err != nil {
		return nil, err
	}
	paths := slices.Sorted(maps.Keys(files))
	left, err := Blobs(ctx, repo, tree, paths)
	if err != nil {
		return nil, err
	}
	var conflicts []*pb.Conflict
	for _, path := range paths {
		file := files[path]
		detail := strings.ToValidUTF8(strings.Join(file.messages, " "), "?")
		conflicts = append(conflicts, &pb.Conflict{
			Path:            strings.ToValidUTF8(path, "?"),
			Kind:            file.kind(),
			Detail:          fmt.Sprintf("%.1000s", prose.Line(detail)),
			Blob:            left[path],
			MarkerLikeLines: file.markerLikeLines(ctx, repo),
		})
	}
	return conflicts, ctx.Err()
}

// readStages reads entries of the form "MODE ID STAGE\tPATH".
func readStages(entries []string) map[string]*unmerged {
	files := map[string]*unmerged{}
	for _, entry := range entries {
		about, path, _ := strings.Cut(entry, "\t")
		if files[path] == nil {
			files[path] = new(unmerged)
		}
		words := strings.Fields(about)
		mode, blob, stage := words[0], words[1], words[2]
		if !strings.HasPrefix(mode, "100") {
			files[path].special = true
		}
		switch stage {
		case "1":
			files[path].ancestor = blob
		case "2":
			files[path].work = blob
		default:
			files[path].base = blob
		}
	}
	return files
}

// readMessages reads records of a count, that many paths, a type and a sentence.
func readMessages(fields []string, files map[string]*unmerged) error {
	for len(fields) > 0 {
		count, err := strconv.Atoi(fields[0])
		if err != nil || count < 1 || len(fields) < count+3 {
			return fmt.Errorf("git merge-tree gave a message that cannot be read: %.200q", fields[0])
		}
		paths, conflictType, sentence := fields[1:count+1], fields[count+1], fields[count+2]
		fields = fields[count+3:]
		if !strings.HasPrefix(conflictType, "CONFLICT") {
			continue
		}
		isUnmerged := func(path string) bool { return files[path] != nil }
		if !slices.ContainsFunc(paths, isUnmerged) { // as when a folder's files have moved to several places
			files[paths[0]] = new(unmerged)
		}
		for _, path := range paths {
			if file := files[path]; file != nil {
				file.types = append(file.types, conflictType)
				file.messages = append(file.messages, sentence)
			}
		}
	}
	return nil
}

func (u *unmerged) kind() pb.ConflictKind {
	types := strings.Join(u.types, " ")
	switch {
	case strings.Contains(types, "rename"):
		return pb.ConflictKind_CONFLICT_KIND_RENAMED
	case strings.Contains(types, "binary"):
		return pb.ConflictKind_CONFLICT_KIND_BINARY
	case strings.Contains(types, "file/directory") || u.special:
		return pb.ConflictKind_CONFLICT_KIND_UNSPECIFIED
	case strings.Contains(types, "modify/delete") && u.base == "":
		return pb.ConflictKind_CONFLICT_KIND_DELETED_IN_BASE
	case strings.Contains(types, "modify/delete"):
		return pb.ConflictKind_CONFLICT_KIND_DELETED_IN_WORK
	case strings.Contains(types, "contents") && u.ancestor == "":
		return pb.ConflictKind_CONFLICT_KIND_BOTH_ADDED
	case strings.Contains(types, "contents"):
		return pb.ConflictKind_CONFLICT_KIND_TEXT
	}
	return pb.ConflictKind_CONFLICT_KIND_UNSPECIFIED
}

// markerLikeLines is how many such lines a file has if all that either side has of them is kept.
func (u *unmerged) markerLikeLines(ctx context.Context, repo git.Repo) uint32 {
	count := func(blob string) int {
		lines, _ := countMarkerLike(ctx, repo, blob) // a submodule has no content
		return lines
	}
	work, base := count(u.work), count(u.base)
	return uint32(max(work, base, work+base-count(u.ancestor)))
}
