package loopback

import "testing"

func TestOnlyAMissingHostIsFilledIn(t *testing.T) {
	for address, want := range map[string]string{
		"80": "127.0.0.1:80", ":80": "127.0.0.1:80", "[]:80": "127.0.0.1:80",
		"0.0.0.0:80": "0.0.0.0:80", "[::1]:80": "[::1]:80", "::1": "::1",
	} {
		if got := ByDefault(address); got != want {
			t.Errorf("%s is %s, want %s", address, got, want)
		}
	}
}
