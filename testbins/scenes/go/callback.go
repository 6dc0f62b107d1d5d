package main

import "C"
import "runtime/debug"

//export step_callback
func step_callback() { step_fault(); sink++ }

func limitStack() { debug.SetMaxStack(1 << 16) }
