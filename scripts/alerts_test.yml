# promtool test rules alerts_test.yml
# Each alert is given one instance that must raise it, and one that comes close and must not.
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'up{instance="bad",job="twinfeed"}', values: 0x11}
      - {series: 'up{instance="good",job="twinfeed"}', values: 0x1 1x9}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="TwinfeedScrapeFailing", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'twinfeed_ring_readable{instance="bad"}', values: 0x11}
      - {series: 'twinfeed_ring_readable{instance="good"}', values: 0x1 1x9}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="TwinfeedRingUnreadable", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'twinfeed_shard_up{instance="bad"}', values: 0x11}
      - {series: 'twinfeed_shard_up{instance="good"}', values: 0x1 1x9}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="TwinfeedHandlerDown", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'twinfeed_channel_state{instance="bad",state="live"}', values: 0x11}
      - {series: 'twinfeed_shard_up{instance="bad"}', values: 1x11}
      - {series: 'twinfeed_channel_state{instance="good",state="live"}', values: 0x11}
      - {series: 'twinfeed_shard_up{instance="good"}', values: 0x11}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="TwinfeedBooksNotLive", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'twinfeed_channel_doubtful_books{instance="bad"}', values: 3x11}
      - {series: 'twinfeed_shard_up{instance="bad"}', values: 1x11}
      - {series: 'twinfeed_channel_doubtful_books{instance="good"}', values: 3x11}
      - {series: 'twinfeed_shard_up{instance="good"}', values: 0x11}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="TwinfeedBooksInDoubt", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'twinfeed_channel_failed_recoveries_total{instance="bad"}', values: 0+1x11}
      - {series: 'twinfeed_channel_failed_recoveries_total{instance="good"}', values: 0x8 1x2}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="TwinfeedRecoveryFailing", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'twinfeed_channel_lost_total{instance="bad"}', values: 0x8 1x2}
      - {series: 'twinfeed_channel_lost_total{instance="good"}', values: 7x11}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="TwinfeedMessagesLost", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'twinfeed_channel_inconsistent_total{instance="bad"}', values: 0x8 1x2}
      - {series: 'twinfeed_channel_inconsistent_total{instance="good"}', values: 7x11}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="TwinfeedBooksInconsistent", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'twinfeed_channel_crossed_while_trading_total{instance="bad"}', values: 0x8 1x2}
      - {series: 'twinfeed_channel_crossed_while_trading_total{instance="good"}', values: 7x11}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="TwinfeedBookCrossed", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'twinfeed_line_healthy{instance="bad",line="a"}', values: 0x11}
      - {series: 'twinfeed_line_healthy{instance="bad",line="b"}', values: 1x11}
      - {series: 'twinfeed_line_healthy{instance="good",line="a"}', values: 0x11}
      - {series: 'twinfeed_line_healthy{instance="good",line="b"}', values: 0x11}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="TwinfeedLineDown", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'twinfeed_line_missed_total{instance="bad"}', values: 0+20x11}
      - {series: 'twinfeed_line_won_total{instance="bad"}', values: 0+1000x11}
      - {series: 'twinfeed_line_duplicates_total{instance="bad"}', values: 0+9000x11}
      - {series: 'twinfeed_line_missed_total{instance="good"}', values: 0+5x11}
      - {series: 'twinfeed_line_won_total{instance="good"}', values: 0+1000x11}
      - {series: 'twinfeed_line_duplicates_total{instance="good"}', values: 0+9000x11}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="TwinfeedLineLossy", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'twinfeed_line_socket_drops_total{instance="bad"}', values: 0x8 1x2}
      - {series: 'twinfeed_line_socket_drops_total{instance="good"}', values: 7x11}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="TwinfeedSocketDrops", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'twinfeed_line_malformed_total{instance="bad"}', values: 0x8 1x2}
      - {series: 'twinfeed_line_malformed_total{instance="good"}', values: 7x11}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="TwinfeedMalformedPackets", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'twinfeed_channel_lagging{instance="bad"}', values: 1x11}
      - {series: 'twinfeed_shard_up{instance="bad"}', values: 1x11}
      - {series: 'twinfeed_channel_lagging{instance="good"}', values: 1x11}
      - {series: 'twinfeed_shard_up{instance="good"}', values: 0x11}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="TwinfeedLagging", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'twinfeed_shard_latency_seconds_bucket{instance="bad",le="0.000917504"}', values: 0+950x11}
      - {series: 'twinfeed_shard_latency_seconds_bucket{instance="bad",le="0.002097152"}', values: 0+1000x11}
      - {series: 'twinfeed_shard_latency_seconds_bucket{instance="bad",le="+Inf"}', values: 0+1000x11}
      - {series: 'twinfeed_shard_latency_seconds_bucket{instance="good",le="0.000917504"}', values: 0+995x11}
      - {series: 'twinfeed_shard_latency_seconds_bucket{instance="good",le="0.002097152"}', values: 0+1000x11}
      - {series: 'twinfeed_shard_latency_seconds_bucket{instance="good",le="+Inf"}', values: 0+1000x11}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="TwinfeedLatencyHigh", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'twinfeed_shard_max_stall_seconds{instance="bad"}', values: 0.001x8 0.2x2}
      - {series: 'twinfeed_shard_max_stall_seconds{instance="good"}', values: 0.2x11}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="TwinfeedShardStalled", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'twinfeed_channel_book_bytes{instance="bad"}', values: 81x11}
      - {series: 'twinfeed_channel_book_limit_bytes{instance="bad"}', values: 100x11}
      - {series: 'twinfeed_channel_book_bytes{instance="good"}', values: 79x11}
      - {series: 'twinfeed_channel_book_limit_bytes{instance="good"}', values: 100x11}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="TwinfeedBookMemoryLow", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'twinfeed_channel_instruments{instance="bad"}', values: 81x11}
      - {series: 'twinfeed_channel_instrument_limit{instance="bad"}', values: 100x11}
      - {series: 'twinfeed_channel_instruments{instance="good"}', values: 79x11}
      - {series: 'twinfeed_channel_instrument_limit{instance="good"}', values: 100x11}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="TwinfeedInstrumentsLow", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'twinfeed_channel_buffer_overflows_total{instance="bad"}', values: 0x8 1x2}
      - {series: 'twinfeed_channel_buffer_bytes{instance="bad",channel="other"}', values: 81x11}
      - {series: 'twinfeed_channel_buffer_limit_bytes{instance="bad",channel="other"}', values: 100x11}
      - {series: 'twinfeed_channel_buffer_bytes{instance="good"}', values: 79x11}
      - {series: 'twinfeed_channel_buffer_limit_bytes{instance="good"}', values: 100x11}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="TwinfeedRecoveryBufferLow", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{instance="bad"}', value: 2}]
  - interval: 1m
    input_series:
      - {series: 'twinfeed_shard_snapshot_bytes{instance="bad"}', values: 81x11}
      - {series: 'twinfeed_shard_snapshot_limit_bytes{instance="bad"}', values: 100x11}
      - {series: 'twinfeed_shard_snapshot_bytes{instance="good"}', values: 79x11}
      - {series: 'twinfeed_shard_snapshot_limit_bytes{instance="good"}', values: 100x11}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="TwinfeedSnapshotSpaceLow", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'twinfeed_channel_audit_mismatches_total{instance="bad"}', values: 0x8 1x2}
      - {series: 'twinfeed_channel_audit_mismatches_total{instance="good"}', values: 7x11}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="TwinfeedAuditMismatch", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'twinfeed_channel_failed_audits_total{instance="bad"}', values: 0+1x11}
      - {series: 'twinfeed_channel_audits_total{instance="bad"}', values: 4x11}
      - {series: 'twinfeed_channel_failed_audits_total{instance="good"}', values: 0+1x11}
      - {series: 'twinfeed_channel_audits_total{instance="good"}', values: 4x8 5x2}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="TwinfeedAuditFailing", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'twinfeed_shard_recording_stopped{instance="bad"}', values: 1x11}
      - {series: 'twinfeed_shard_recording_stopped{instance="good"}', values: 1x1 0x9}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="TwinfeedRecordingStopped", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'twinfeed_gateway_ready{instance="bad"}', values: 0x11}
      - {series: 'twinfeed_gateway_ready{instance="good"}', values: 0x1 1x9}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="TwinfeedGatewayNotReady", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'twinfeed_gateway_overruns_total{instance="bad"}', values: 0x8 1x2}
      - {series: 'twinfeed_gateway_overruns_total{instance="good"}', values: 7x11}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="TwinfeedGatewayOverrun", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'twinfeed_gateway_lag_seconds_bucket{instance="bad",le="0.2187"}', values: 0+950x11}
      - {series: 'twinfeed_gateway_lag_seconds_bucket{instance="bad",le="0.6561"}', values: 0+1000x11}
      - {series: 'twinfeed_gateway_lag_seconds_bucket{instance="bad",le="+Inf"}', values: 0+1000x11}
      - {series: 'twinfeed_gateway_lag_seconds_bucket{instance="good",le="0.2187"}', values: 0+995x11}
      - {series: 'twinfeed_gateway_lag_seconds_bucket{instance="good",le="0.6561"}', values: 0+1000x11}
      - {series: 'twinfeed_gateway_lag_seconds_bucket{instance="good",le="+Inf"}', values: 0+1000x11}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="TwinfeedGatewayLagging", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'twinfeed_gateway_refused_total{instance="bad"}', values: 0+5x11}
      - {series: 'twinfeed_gateway_refused_total{instance="good"}', values: 0x8 500x2}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="TwinfeedGatewayRefusing", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'twinfeed_gateway_closed_total{instance="bad",reason="too_slow"}', values: 0+5x11}
      - {series: 'twinfeed_gateway_closed_total{instance="good",reason="client"}', values: 0+5x11}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="TwinfeedGatewayClosingSlowSessions", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'twinfeed_gateway_state_save_failures_total{instance="bad"}', values: 0x8 1x2}
      - {series: 'twinfeed_gateway_state_save_failures_total{instance="good"}', values: 7x11}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="TwinfeedGatewayNotSaving", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'twinfeed_gateway_origin_dropped_total{instance="bad"}', values: 0x8 1x2}
      - {series: 'twinfeed_gateway_origin_dropped_total{instance="good"}', values: 7x11}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="TwinfeedOriginDropping", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'twinfeed_gateway_relay_losses_total{instance="bad"}', values: 0+1x11}
      - {series: 'twinfeed_gateway_relay_losses_total{instance="good"}', values: 0x8 1x2}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="TwinfeedRelayLosing", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]
