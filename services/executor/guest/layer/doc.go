// Package layer carries what setup changed from one container to another of the same image, where there is no engine to commit it.
//
// A layer is a gzipped tar archive, in which a folder comes before what it holds. It keeps deletions, owners, modes, times,
// hard links and extended attributes. Sockets and devices are left out. The package works on Linux alone.
package layer
