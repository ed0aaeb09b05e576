# Written by edgekit. `edgekit deploy` runs it, and an application can read it to choose its backend:
# for each model, take the first entry of `backends` that is available. {libs} is the folder of its files.
schema: 1

device:
  platform: linux-x86_64
  api_level: null
  model: null
  soc:
    vendor: null

models:
  - name: add
    path: "add.tflite"
    runtime: litert
    backends: ["cpu"]
    each: true
    runs: 2
    limits: {"memory_mb": 100000.0}

backends:
  - backend: cpu
    model: add
    runtime: litert
    available: true
    reason: "XNNPACK runs on every CPU."
    kind: cpu
    emulated: false
    files:
      - {name: libLiteRt.so, package: ai-edge-litert}
    env:
      LD_LIBRARY_PATH: "{libs}"
    options:
      threads: 1

  - backend: npu
    model: add
    runtime: litert
    available: false
    reason: "LiteRT has no way to an NPU of this SoC."
    code: backend-unavailable
    emulated: false

  - backend: gpu
    model: add
    runtime: litert
    available: false
    reason: "The device has no libvulkan.so."
    code: gpu-unavailable
    fix: "Install its driver, or try it with --backend gpu."
    emulated: false
