package delivery

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"context"
	"encoding/ascii85"
	"encoding/binary"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/tree"
)

// A few bytes of a patch can stand for gigabytes, which git would build in memory. So sizes are checked before it runs.

// maxCopies is how many files a patch may make by copying others.
const maxCopies = 100

var binaryHunk = regexp.MustCompile(`(?m)^GIT binary patch\n(literal|delta) (.*)\n((?:.+\n)*)`)

// checkExpansion refuses a patch that would make more than a change set may hold.
func checkExpansion(patch string) error {
	if strings.Count(patch, "\ncopy from ") > maxCopies {
		return fmt.Errorf("%w: the patch copies over %d files; make it with `git diff --no-renames`", errRefused, maxCopies)
	}
	var total changeSetSize
	for _, hunk := range binaryHunk.FindAllStringSubmatch(patch, -1) {
		size, err := strconv.ParseUint(hunk[2], 10, 64)
		if err == nil && hunk[1] == "delta" && size <= tree.MaxFileSize {
			size, err = deltaResultSize(hunk[3])
		}
		if err != nil {
			return fmt.Errorf("%w: a binary part of the patch is corrupt", errRefused)
		}
		if err := total.add("a binary file in the patch", size); err != nil {
			return err
		}
	}
	return nil
}

// A changeSetSize is the bytes of the files that have been counted.
type changeSetSize uint64

// add counts a file, and refuses one that takes the change set past a limit.
func (total *changeSetSize) add(name string, size uint64) error {
	if size > tree.MaxFileSize {
		return fmt.Errorf("%w: %s is %w", errRefused, name, tree.ErrTooLarge)
	}
	*total += changeSetSize(size)
	if *total > tree.MaxChangeSetSize {
		return fmt.Errorf("%w: they are larger than the limit of %d MiB", errRefused, tree.MaxChangeSetSize>>20)
	}
	return nil
}

// gitBase85 are git's digits, in the order of ascii85's.
const gitBase85 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~"

// deltaResultSize reads the start of a delta, which gives the sizes of its source and of its result.
func deltaResultSize(lines string) (uint64, error) {
	var digits []byte
	for line := range strings.Lines(lines) {
		for _, digit := range strings.TrimSpace(line[1:]) { // the first character is the line's length
			digits = append(digits, byte('!'+strings.IndexRune(gitBase85, digit)))
		}
	}
	inflated, err := zlib.NewReader(ascii85.NewDecoder(bytes.NewReader(digits)))
	if err != nil {
		return 0, err
	}
	delta := bufio.NewReader(inflated)
	if _, err := binary.ReadUvarint(delta); err != nil {
		return 0, err
	}
	return binary.ReadUvarint(delta)
}

// checkSizes refuses files of a tree that are too large for a change set, before they are written to disk.
func (r repository) checkSizes(ctx context.Context, treeID string, files []*pb.Change) error {
	var names strings.Builder
	for _, file := range files {
		names.WriteString(treeID + ":" + file.GetPath() + "\n") // no path has a control character
	}
	out, err := r.Feed(ctx, names.String(), "cat-file", "--batch-check=%(objectsize)")
	if err != nil {
		return err
	}
	var total changeSetSize
	for i, line := range strings.Split(out, "\n")[:len(files)] {
		size, err := strconv.ParseUint(line, 10, 64)
		if err != nil {
			return fmt.Errorf("read the size of %s: %w", files[i].GetPath(), err)
		}
		if err := total.add(files[i].GetPath(), size); err != nil {
			return err
		}
	}
	return nil
}
