package main

import "os"

type Mixer struct{ value uint64 }

func turn(value uint64) uint64 {
	return (value ^ (value >> 7)) * 0x1234567
}

//go:noinline
func (mixer *Mixer) Stir() {
	for i := 0; i < 1000000; i++ {
		mixer.value = turn(mixer.value)
	}
}

func main() {
	mixer := Mixer{1}
	os.Stdout.WriteString("ready\n")
	for {
		mixer.Stir()
	}
}
