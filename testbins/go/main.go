// Prints what the Go runtime says of this program's own code, as lines of
// "VADDR<TAB>FUNCTION@FILE:LINE[ < CALLER@FILE:LINE]...".
//
//	frames stack   every frame of a few real stacks, with the calls that were inlined there
//	frames sweep   the innermost frame at addresses all over the code
package main

import (
	"bufio"
	"os"
	"runtime"
	"strconv"
	"unsafe"
)

var (
	out    = bufio.NewWriter(os.Stdout)
	bias   uintptr
	sink   int
	extras []func()
)

func wordAt(bytes []byte, offset uintptr) uintptr {
	return *(*uintptr)(unsafe.Pointer(&bytes[offset]))
}

// The entry point as loaded, less the one in the ELF header.
func findBias() uintptr {
	const word, atEntry, eEntry = unsafe.Sizeof(bias), 9, 24
	auxv, _ := os.ReadFile("/proc/self/auxv")
	file, _ := os.ReadFile("/proc/self/exe")

	for offset := uintptr(0); ; offset += 2 * word {
		if wordAt(auxv, offset) == atEntry {
			return wordAt(auxv, offset+word) - wordAt(file, eEntry)
		}
	}
}

func vaddr(pc uintptr) string {
	return "0x" + strconv.FormatUint(uint64(pc-bias), 16) + "\t"
}

func describe(frame runtime.Frame) string {
	return frame.Function + "@" + frame.File + ":" + strconv.Itoa(frame.Line)
}

//go:noinline
func printStack() {
	pcs := make([]uintptr, 64)
	frames := runtime.CallersFrames(pcs[:runtime.Callers(2, pcs)])
	line := ""

	for more := true; more; {
		var frame runtime.Frame

		frame, more = frames.Next()
		if line == "" {
			line = vaddr(frame.PC) + describe(frame)
		} else {
			line += " < " + describe(frame)
		}

		// Only a frame that was not inlined has a Func.
		if frame.Func != nil {
			out.WriteString(line + "\n")
			line = ""
		}
	}
}

func sweep() {
	first, _, _, _ := runtime.Caller(0)
	for runtime.FuncForPC(first-256) != nil {
		first -= 256
	}

	// In steps that stay on instruction boundaries, and do not keep pace with the alignment.
	for pc := first &^ 3; runtime.FuncForPC(pc) != nil; pc += 28 {
		frame, _ := runtime.CallersFrames([]uintptr{pc + 1}).Next()

		// Padding has no line, and some releases lose the name of the first function.
		if frame.Line > 0 && frame.Function != "" && frame.PC == pc {
			out.WriteString(vaddr(pc) + describe(frame) + "\n")
		}
	}
}

//go:noinline
func outer() {
	middle()
	sink++
}

func main() {
	defer out.Flush()
	bias = findBias()

	if os.Args[1] == "sweep" {
		sweep()
		return
	}

	outer()
	for _, extra := range extras {
		extra()
	}
}
