package main

import "os"

type entry struct {
	next  *entry
	count int
}

func (e *entry) doubled() int {
	return e.count * 2
}

//go:noinline
func tally(first *entry) int {
	total := 0
	for e := first; e != nil; e = e.next {
		total ^= e.doubled()
	}
	return total
}

func main() {
	os.Exit(tally(&entry{count: len(os.Args)}))
}
