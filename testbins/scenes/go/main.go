// Dies in the scene that its argument names, under GOTRACEBACK=crash.
package main

/*
extern void step_callback(void);
static volatile int sink, *volatile nowhere;
__attribute__((noinline)) static void step_crash(void) { *nowhere = 1; sink++; }
__attribute__((noinline)) static void step_c(int calls_back) { (calls_back ? step_callback : step_crash)(); sink++; }
*/
import "C"
import "os"

var nowhere *int
var sink int

//go:noinline
func step_fault() { *nowhere = 1 }

func crashInC() { C.step_c(0) }

//go:noinline
func step_deep() { step_deep(); sink++ }

//go:noinline
func step_outer(scene string) {
	switch scene {
	case "plain":
		step_fault()
	case "overflow":
		limitStack()
		step_deep()
	case "c":
		C.step_c(0)
	case "callback", "nested":
		C.step_c(1)
	}
	sink++
}

func main() { step_outer(os.Args[1]); sink++ }
