//go:build !race

package main

import "os"

func end(status int) { os.Exit(status) }
