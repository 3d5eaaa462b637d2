package atomicfile

import (
	"context"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const lockRetryInterval = 20 * time.Millisecond

// LockFile blocks until it acquires an exclusive advisory lock on the file at path, or until ctx is done.
// The holder may replace the file with [WriteFile]; waiting callers then lock the new file.
func LockFile(ctx context.Context, path string) (unlock func(), err error) {
	for ctx.Err() == nil {
		// NFS grants an exclusive lock only on a file that is open for writing.
		file, err := os.OpenFile(path, os.O_RDWR, 0)
		if err != nil {
			return nil, wrapWriteError(path, err)
		}
		err = unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if err == nil && isSameFile(file, path) {
			return func() { file.Close() }, nil
		}
		file.Close()
		if err != nil && !errors.Is(err, unix.EWOULDBLOCK) {
			return nil, wrapWriteError(path, err)
		}
		time.Sleep(lockRetryInterval)
	}
	return nil, ctx.Err()
}

// isSameFile reports whether path still refers to the open file.
func isSameFile(file *os.File, path string) bool {
	fileInfo, err := file.Stat()
	if err != nil {
		return false
	}
	pathInfo, err := os.Stat(path)
	return err == nil && os.SameFile(fileInfo, pathInfo)
}
