package cli

import "testing"

func TestTheDataFoldersTokenStaysOnThisMachine(t *testing.T) {
	for address, want := range map[string]bool{
		"localhost:8083": true, "https://127.0.0.1": true, "[::1]:8083": true,
		"weir.example.com:8083": false, "http://localhost.example.com": false, "http://localhost@example.com": false, "192.0.2.1": false,
	} {
		if onThisMachine(address) != want {
			t.Errorf("%s: want %v", address, want)
		}
	}
}
