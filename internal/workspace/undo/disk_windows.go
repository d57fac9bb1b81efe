package undo

import "golang.org/x/sys/windows"

// diskSpace returns the bytes that are free for this user on the disk of dir, and all that it has.
func diskSpace(dir string) (free, total int64, err error) {
	name, err := windows.UTF16PtrFromString(dir)
	if err != nil {
		return 0, 0, err
	}
	var available, all uint64
	err = windows.GetDiskFreeSpaceEx(name, &available, &all, nil)
	return int64(available), int64(all), err
}
