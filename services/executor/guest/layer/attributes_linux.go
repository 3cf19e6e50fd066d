package layer

import (
	"errors"
	"strings"

	"golang.org/x/sys/unix"
)

// attributeRecord begins the name of each extended attribute in an archive.
const attributeRecord = "SCHILY.xattr."

// portable tells a file's own attributes from those that the node gives it, such as an SELinux label.
func portable(attribute string) bool {
	return strings.HasPrefix(attribute, "user.") || strings.HasPrefix(attribute, "system.posix_acl_") || attribute == "security.capability"
}

// readAttributes gives a file's extended attributes as an archive's records.
func readAttributes(file string) (map[string]string, error) {
	names, err := readSized(func(into []byte) (int, error) { return unix.Llistxattr(file, into) })
	if errors.Is(err, unix.ENOTSUP) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	records := map[string]string{}
	for name := range strings.SplitSeq(names, "\x00") {
		if !portable(name) {
			continue
		}
		records[attributeRecord+name], err = readSized(func(into []byte) (int, error) { return unix.Lgetxattr(file, name, into) })
		if err != nil {
			return nil, err
		}
	}
	return records, nil
}

// readSized is for the system calls that, given no room, say how much they need.
func readSized(read func(into []byte) (int, error)) (string, error) {
	size, err := read(nil)
	if err != nil || size == 0 {
		return "", err
	}
	value := make([]byte, size)
	size, err = read(value)
	if err != nil {
		return "", err
	}
	return string(value[:size]), nil
}

func writeAttributes(file string, records map[string]string) error {
	for record, value := range records {
		name, isAttribute := strings.CutPrefix(record, attributeRecord)
		if !isAttribute {
			continue
		}
		if err := unix.Lsetxattr(file, name, []byte(value), 0); err != nil {
			return err
		}
	}
	return nil
}
