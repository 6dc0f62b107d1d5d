package main

type counter struct{ count int }

func (c *counter) leaf() {
	printStack()
	c.count++
}

func middle() {
	new(counter).leaf()
	sink++
}
