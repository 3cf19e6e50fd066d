package server

import (
	"net/http"
	"time"
)

// writeTimeout is how long a browser may take to accept one write.
const writeTimeout = time.Minute

// A timedWriter drops a browser that has stopped reading. It times each write alone, so a stream may be quiet for as long as it likes.
type timedWriter struct {
	http.ResponseWriter
	control *http.ResponseController
}

func newTimedWriter(w http.ResponseWriter) timedWriter {
	return timedWriter{ResponseWriter: w, control: http.NewResponseController(w)}
}

func (w timedWriter) Write(data []byte) (int, error) {
	w.arm()
	defer w.disarm()
	return w.ResponseWriter.Write(data)
}

// FlushError is what an http.ResponseController calls.
func (w timedWriter) FlushError() error {
	w.arm()
	defer w.disarm()
	return w.control.Flush()
}

// Unwrap is for an http.ResponseController.
func (w timedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// Setting a deadline fails only on a connection that is closed, which the next write then reports.
func (w timedWriter) arm()    { _ = w.control.SetWriteDeadline(time.Now().Add(writeTimeout)) }
func (w timedWriter) disarm() { _ = w.control.SetWriteDeadline(time.Time{}) }
