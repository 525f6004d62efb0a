package main

import (
	"log/slog"

	"github.com/coreos/go-systemd/v22/daemon"
)

// announce logs that a long-running command is ready, and tells systemd if that started it.
func announce(log *slog.Logger, message string, details ...any) {
	log.Info(message, append(details, "version", version())...)
	if _, err := daemon.SdNotify(false, daemon.SdNotifyReady); err != nil {
		log.Warn("systemd was not told that we are ready", "cause", err)
	}
}
