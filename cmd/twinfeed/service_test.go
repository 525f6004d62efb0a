package main

import (
	"log/slog"
	"net"
	"path/filepath"
	"testing"
	"time"
)

func TestSystemdIsToldOfReadiness(t *testing.T) {
	path := filepath.Join(t.TempDir(), "notify")
	systemd, err := net.ListenPacket("unixgram", path)
	if err != nil {
		t.Fatal(err)
	}
	defer systemd.Close()
	t.Setenv("NOTIFY_SOCKET", path)
	announce(slog.New(slog.DiscardHandler), "running")
	said := make([]byte, 100)
	_ = systemd.SetReadDeadline(time.Now().Add(patience))
	if n, _, err := systemd.ReadFrom(said); string(said[:n]) != "READY=1" {
		t.Fatalf("it was told %q, %v", said[:n], err)
	}
}
