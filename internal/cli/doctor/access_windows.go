package doctor

import "syscall"

// Rights, as CreateFile names them. On a folder the first is the right to add a file.
const (
	writeData = 0x2
	rename    = 0x10000
	writeDAC  = 0x40000
)

// granted opens a handle with a right, and does nothing with it.
func granted(path string, right uint32) bool {
	name, err := syscall.UTF16PtrFromString(path)
	if err != nil {
		return false
	}
	const shared, inUse = syscall.FILE_SHARE_READ | syscall.FILE_SHARE_WRITE | syscall.FILE_SHARE_DELETE, syscall.Errno(32)
	handle, err := syscall.CreateFile(name, right, shared, nil, syscall.OPEN_EXISTING, syscall.FILE_FLAG_BACKUP_SEMANTICS, 0)
	if err == nil {
		_ = syscall.CloseHandle(handle)
	}
	return err == nil || err == inUse //nolint:errorlint // it is a bare Errno, which comes only once the right is granted
}

func mayWrite(path string) bool      { return granted(path, writeData) }
func mayChangeMode(path string) bool { return granted(path, writeDAC) }
func mayRename(path string) bool     { return granted(path, rename) }
