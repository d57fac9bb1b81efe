// Package filewatch tells in one system call whether any of many files may have changed.
package filewatch
