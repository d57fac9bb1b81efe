//go:build !race && !cover

package main

import "os"

func end(status int) { os.Exit(status) }
