# Alert rules for Prometheus. docs/runbook.md has the action for each.
# The scrape jobs' names must begin with "twinfeed".
groups:
  - name: twinfeed-handler
    rules:
      - alert: TwinfeedScrapeFailing
        expr: up{job=~"twinfeed.*"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Prometheus cannot reach {{ $labels.instance }}"
          runbook: docs/runbook.md#twinfeedscrapefailing
      - alert: TwinfeedRingUnreadable
        expr: twinfeed_ring_readable == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Ring {{ $labels.ring }} cannot be read"
          runbook: docs/runbook.md#twinfeedringunreadable
      - alert: TwinfeedHandlerDown
        expr: twinfeed_shard_up == 0
        for: 15s
        labels: {severity: critical}
        annotations:
          summary: "Shard {{ $labels.shard }} of {{ $labels.ring }} is not running"
          runbook: docs/runbook.md#twinfeedhandlerdown
      - alert: TwinfeedBooksNotLive
        expr: |
          twinfeed_channel_state{state="live"} == 0
          unless on (instance, ring) twinfeed_shard_up == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "The books of {{ $labels.channel }} are not live"
          runbook: docs/runbook.md#twinfeedbooksnotlive
      - alert: TwinfeedBooksInDoubt
        expr: |
          twinfeed_channel_doubtful_books > 0
          unless on (instance, ring) twinfeed_shard_up == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} books of {{ $labels.channel }} are not live"
          runbook: docs/runbook.md#twinfeedbooksindoubt
      - alert: TwinfeedRecoveryFailing
        expr: increase(twinfeed_channel_failed_recoveries_total[5m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: "Recovery of {{ $labels.channel }} keeps failing"
          runbook: docs/runbook.md#twinfeedrecoveryfailing
      - alert: TwinfeedMessagesLost
        expr: increase(twinfeed_channel_lost_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The tape of {{ $labels.channel }} has a hole"
          runbook: docs/runbook.md#twinfeedmessageslost
      - alert: TwinfeedBooksInconsistent
        expr: increase(twinfeed_channel_inconsistent_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Messages of {{ $labels.channel }} did not fit its books"
          runbook: docs/runbook.md#twinfeedbooksinconsistent
      - alert: TwinfeedBookCrossed
        expr: increase(twinfeed_channel_crossed_while_trading_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "A book of {{ $labels.channel }} crossed while trading"
          runbook: docs/runbook.md#twinfeedbookcrossed
      - alert: TwinfeedLineDown
        expr: |
          twinfeed_line_healthy == 0
          and on (instance, ring, channel) twinfeed_line_healthy == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "Line {{ $labels.line }} of {{ $labels.channel }} is silent"
          runbook: docs/runbook.md#twinfeedlinedown
      - alert: TwinfeedLineLossy
        expr: |
          rate(twinfeed_line_missed_total[5m])
          > 0.001 * (rate(twinfeed_line_won_total[5m]) + rate(twinfeed_line_duplicates_total[5m]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Line {{ $labels.line }} of {{ $labels.channel }} misses over 0.1% of its messages"
          runbook: docs/runbook.md#twinfeedlinelossy
      - alert: TwinfeedSocketDrops
        expr: increase(twinfeed_line_socket_drops_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Line {{ $labels.line }} of {{ $labels.channel }} overflowed its socket"
          runbook: docs/runbook.md#twinfeedsocketdrops
      - alert: TwinfeedMalformedPackets
        expr: increase(twinfeed_line_malformed_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Line {{ $labels.line }} of {{ $labels.channel }} brings unreadable packets"
          runbook: docs/runbook.md#twinfeedmalformedpackets
      - alert: TwinfeedLagging
        expr: |
          twinfeed_channel_lagging == 1
          unless on (instance, ring) twinfeed_shard_up == 0
        for: 15s
        labels: {severity: critical}
        annotations:
          summary: "The books of {{ $labels.channel }} are behind the market"
          runbook: docs/runbook.md#twinfeedlagging
      - alert: TwinfeedLatencyHigh
        expr: histogram_quantile(0.99, rate(twinfeed_shard_latency_seconds_bucket[5m])) > 0.001
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Shard {{ $labels.shard }} of {{ $labels.ring }} takes over 1 ms for 1% of its packets"
          runbook: docs/runbook.md#twinfeedlatencyhigh
      - alert: TwinfeedShardStalled
        expr: |
          twinfeed_shard_max_stall_seconds > 0.05
          and changes(twinfeed_shard_max_stall_seconds[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Shard {{ $labels.shard }} of {{ $labels.ring }} stalled for {{ $value | humanizeDuration }}"
          runbook: docs/runbook.md#twinfeedshardstalled
      - alert: TwinfeedBookMemoryLow
        expr: twinfeed_channel_book_bytes / twinfeed_channel_book_limit_bytes > 0.8
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "The books of {{ $labels.channel }} have used {{ $value | humanizePercentage }} of book_mib"
          runbook: docs/runbook.md#twinfeedbookmemorylow
      - alert: TwinfeedInstrumentsLow
        expr: twinfeed_channel_instruments / twinfeed_channel_instrument_limit > 0.8
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.channel }} has used {{ $value | humanizePercentage }} of its instrument indexes"
          runbook: docs/runbook.md#twinfeedinstrumentslow
      - alert: TwinfeedRecoveryBufferLow
        expr: |
          twinfeed_channel_buffer_bytes / twinfeed_channel_buffer_limit_bytes > 0.8
          or increase(twinfeed_channel_buffer_overflows_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Recovery of {{ $labels.channel }} is outgrowing buffer_mib"
          runbook: docs/runbook.md#twinfeedrecoverybufferlow
      - alert: TwinfeedSnapshotSpaceLow
        expr: |
          twinfeed_shard_snapshot_bytes / twinfeed_shard_snapshot_limit_bytes > 0.8
          or increase(twinfeed_shard_snapshots_refused_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Shard {{ $labels.shard }} of {{ $labels.ring }} is running out of ring_snapshot_mib"
          runbook: docs/runbook.md#twinfeedsnapshotspacelow
  - name: twinfeed-audit
    rules:
      - alert: TwinfeedAuditMismatch
        expr: increase(twinfeed_channel_audit_mismatches_total[1h]) > 0
        labels: {severity: critical}
        annotations:
          summary: "The books of {{ $labels.channel }} differed from the venue's"
          runbook: docs/runbook.md#twinfeedauditmismatch
      - alert: TwinfeedAuditFailing
        expr: |
          increase(twinfeed_channel_failed_audits_total[2h]) >= 2
          unless increase(twinfeed_channel_audits_total[2h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The books of {{ $labels.channel }} are not being audited"
          runbook: docs/runbook.md#twinfeedauditfailing
  - name: twinfeed-recording
    rules:
      - alert: TwinfeedRecordingStopped
        expr: twinfeed_shard_recording_stopped == 1
        labels: {severity: warning}
        annotations:
          summary: "Shard {{ $labels.shard }} of {{ $labels.ring }} has stopped recording"
          runbook: docs/runbook.md#twinfeedrecordingstopped
  - name: twinfeed-gateway
    rules:
      - alert: TwinfeedGatewayNotReady
        expr: twinfeed_gateway_ready == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Gateway {{ $labels.instance }} is not ready"
          runbook: docs/runbook.md#twinfeedgatewaynotready
      - alert: TwinfeedGatewayOverrun
        expr: increase(twinfeed_gateway_overruns_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Gateway {{ $labels.instance }} was lapped by a ring"
          runbook: docs/runbook.md#twinfeedgatewayoverrun
      - alert: TwinfeedGatewayLagging
        expr: histogram_quantile(0.99, rate(twinfeed_gateway_lag_seconds_bucket[5m])) > 0.25
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Gateway {{ $labels.instance }} delivers late"
          runbook: docs/runbook.md#twinfeedgatewaylagging
      - alert: TwinfeedGatewayRefusing
        expr: increase(twinfeed_gateway_refused_total[2m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Gateway {{ $labels.instance }} keeps refusing sessions"
          runbook: docs/runbook.md#twinfeedgatewayrefusing
      - alert: TwinfeedGatewayClosingSlowSessions
        expr: increase(twinfeed_gateway_closed_total{reason=~"too_slow|stalled"}[5m]) > 10
        labels: {severity: warning}
        annotations:
          summary: "Gateway {{ $labels.instance }} is closing slow sessions"
          runbook: docs/runbook.md#twinfeedgatewayclosingslowsessions
      - alert: TwinfeedGatewayNotSaving
        expr: increase(twinfeed_gateway_state_save_failures_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Gateway {{ $labels.instance }} could not save its figures"
          runbook: docs/runbook.md#twinfeedgatewaynotsaving
  - name: twinfeed-relays
    rules:
      - alert: TwinfeedOriginDropping
        expr: increase(twinfeed_gateway_origin_dropped_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Origin {{ $labels.instance }} cannot publish to NATS"
          runbook: docs/runbook.md#twinfeedorigindropping
      - alert: TwinfeedRelayLosing
        expr: increase(twinfeed_gateway_relay_losses_total[5m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: "Relay {{ $labels.instance }} keeps losing messages"
          runbook: docs/runbook.md#twinfeedrelaylosing
