package main

import "C"
import (
	"os"
	"runtime/debug"
)

//export step_callback
func step_callback() {
	if os.Args[1] == "nested" {
		crashInC()
	}
	step_fault()
	sink++
}

func limitStack() { debug.SetMaxStack(1 << 16) }
