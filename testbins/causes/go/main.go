// Dies of the panic that its last argument names. Run it with GOTRACEBACK=crash.
package main

import (
	"fmt"
	"os"
	"runtime/debug"
	"sync"
)

type order struct{ id, count int }

var none *order

//go:noinline
func step_error(id int) { panic(fmt.Errorf("item %d is sold out", id)) }

//go:noinline
func step_number() { panic(-42) }

//go:noinline
func step_index(items []int, at int) int { return items[at] }

//go:noinline
func step_nil() int { return none.count }

//go:noinline
func step_fatal() { new(sync.Mutex).Unlock() }

//go:noinline
func step_overflow(depth int) int { return step_overflow(depth+1) + 1 }

func main() {
	switch scene := os.Args[len(os.Args)-1]; scene {
	case "error":
		step_error(7)
	case "goroutine":
		go step_error(7)
		select {}
	case "number":
		step_number()
	case "index":
		step_index([]int{1, 2}, len(scene))
	case "nil":
		step_nil()
	case "fatal":
		step_fatal()
	case "overflow":
		debug.SetMaxStack(1 << 16)
		step_overflow(0)
	}
}
