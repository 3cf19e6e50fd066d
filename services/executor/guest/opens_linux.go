package guest

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"os"
	"path"

	"golang.org/x/sys/unix"
)

// watchOpens notes what is opened in some folders, until finish is called. That
// gives the paths, or nil if any may have been missed. Access times would not do:
// on an overlay file system, cp leaves none.
func watchOpens(workspace string, dirs []string) (finish func() map[string]bool) {
	blind := func() map[string]bool { return nil }
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC)
	if err != nil {
		return blind
	}
	events := os.NewFile(uintptr(fd), "inotify")
	watched := map[int32]string{}
	var last int
	for _, dir := range dirs {
		last, err = unix.InotifyAddWatch(fd, path.Join(workspace, dir), unix.IN_OPEN)
		if err != nil {
			_ = events.Close()
			return blind
		}
		watched[int32(last)] = dir
	}
	result := make(chan map[string]bool, 1)
	go func() { result <- readOpens(bufio.NewReaderSize(events, 256<<10), watched, int32(last)) }()
	return func() map[string]bool {
		defer events.Close()
		// Removing a watch queues an event behind all the others.
		if _, err := unix.InotifyRmWatch(fd, uint32(last)); err != nil {
			return nil
		}
		return <-result
	}
}

func readOpens(events io.Reader, watched map[int32]string, last int32) map[string]bool {
	opened := map[string]bool{}
	for {
		var event unix.InotifyEvent
		err := binary.Read(events, binary.NativeEndian, &event)
		if err != nil || event.Mask&unix.IN_Q_OVERFLOW != 0 {
			return nil
		}
		name := make([]byte, event.Len)
		if _, err := io.ReadFull(events, name); err != nil {
			return nil
		}
		if event.Mask&unix.IN_IGNORED != 0 && event.Wd == last {
			return opened
		}
		opened[path.Join(watched[event.Wd], string(bytes.TrimRight(name, "\x00")))] = true
	}
}
