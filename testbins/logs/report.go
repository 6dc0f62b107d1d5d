// Faults. The lines that a right answer names end in a marker.
package main

import "reflect"

//go:noinline
func load(place *int, decoy uintptr) int {
	return *place + int(decoy) // @load
}

func main() {
	println(load(nil, reflect.ValueOf(load).Pointer())) // @main
}
