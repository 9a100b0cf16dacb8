# Prometheus alert rules for pipelines that run with --http. docs/status.md describes the metrics.
groups:
  - name: wasmflow
    rules:
      - alert: WasmflowDown
        expr: up{job="wasmflow"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: WasmflowNotReady
        expr: wasmflow_ready == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.pipeline }} is still starting, is paused, or has lost its NATS server."

      - alert: WasmflowStalled
        expr: wasmflow_problem == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipeline }}: {{ $labels.cause }}. `wasmflow status` says what to change."

      # Raise the limit if a source's bound is that long.
      - alert: WasmflowWatermarkBehind
        expr: wasmflow_watermark_lag_seconds{kind="source"} > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The watermark of {{ $labels.node }} in {{ $labels.pipeline }} is {{ $value | humanizeDuration }} behind."

      - alert: WasmflowBacklogGrows
        expr: wasmflow_backlog_messages > 10000 and deriv(wasmflow_backlog_messages[10m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipeline }} does not keep up with {{ $labels.node }}."

      - alert: WasmflowRecordsSetAside
        expr: >-
          (rate(wasmflow_records_late_total[10m]) + rate(wasmflow_records_rejected_total[10m]))
          / rate(wasmflow_records_in_total[10m]) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} in {{ $labels.pipeline }} sets {{ $value | humanizePercentage }} of its records aside."

      - alert: WasmflowPluginFails
        expr: increase(wasmflow_plugin_failures_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.role }} plugin of {{ $labels.node }} in {{ $labels.pipeline }} fails on some records."

      # A pipeline with no input has nothing to checkpoint.
      - alert: WasmflowCheckpointOld
        expr: >-
          time() - wasmflow_checkpoint_timestamp_seconds > 600
          and on (instance, pipeline) rate(wasmflow_records_in_total{kind="source"}[5m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipeline }} has stored no checkpoint for {{ $value | humanizeDuration }}."
