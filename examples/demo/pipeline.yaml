# `wasmflow demo` runs this. One small module reads the time, generates the watermarks and sums up the windows.
name: demo
sources:
  sensors:
    nats: {subject: "sensors.>"}
    time: {plugin: stats.wasm, config: {field: at}}
    watermark: {plugin: stats.wasm, config: {bound_ms: 500}, idle: 12s}
steps:
  - name: readings
    window:
      key: room
      tumble: 2s
      plugin: stats.wasm
      config: {field: watts, label: v1}
sinks:
  - {name: stats, nats: {subject: "stats.{room}"}}
  - {name: screen, file: "-"}
