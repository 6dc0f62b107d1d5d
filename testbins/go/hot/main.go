// Go inlines churn only when a profile shows that its call, made from an inlined function, is hot.
package main

var table [64]uint64

func churn(x uint64) uint64 {
	for i := 0; i < 8; i++ {
		x ^= x<<13 + table[x&63]
		x ^= x>>7 + table[x>>8&63]
		x ^= x<<17 + table[x>>16&63]
		x ^= x>>11 + table[x>>24&63]
		x ^= x<<5 + table[x>>32&63]
		x ^= x>>9 + table[x>>40&63]
		x ^= x<<3 + table[x>>48&63]
		x ^= x>>15 + table[x>>56&63]
		table[x&63] += x ^ x>>32
	}
	return x
}

func step(x uint64) uint64 {
	return churn(x + 1)
}

func main() {
	x := uint64(1)
	for i := 0; i < 1500000; i++ {
		x = step(x)
	}
	table[0] = x
}
