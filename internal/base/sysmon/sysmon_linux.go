package sysmon

// #cgo CFLAGS: -Wall
// #cgo LDFLAGS: -Wl,--wrap=pthread_create
import "C"
