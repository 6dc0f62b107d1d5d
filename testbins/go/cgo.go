package main

// static int twice(int value) { return 2 * value; }
import "C"

func init() {
	extras = append(extras, func() { sink += int(C.twice(1)) })
}
