//go:build !wasip1

package serve

// Main answers the broker that started this program, and then ends the program.
func Main() { panic("the process runtime is not built yet") }
