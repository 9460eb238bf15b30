package opa

// reserveStack grows a goroutine's stack in one step, while there is little to
// copy. The evaluator recurses deeply, and the doublings on its way down would cost
// three times as much as the decision. Pass 0: the frame is then never written.
//
//go:noinline
func reserveStack(at int) byte {
	if at == 0 {
		return 0
	}
	var room [40 << 10]byte
	return room[at]
}
