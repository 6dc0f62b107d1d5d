//go:build go1.18
// +build go1.18

package main

type box[T any] struct{ value T }

//go:noinline
func (b *box[T]) open() T {
	middle()
	return b.value
}

func init() {
	extras = append(extras, func() { sink += len((&box[string]{}).open()) })
}
