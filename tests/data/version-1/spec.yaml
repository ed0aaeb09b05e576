schema: 1
runtime: litert
backends: [npu, cpu]
each: true
options: {cpu: {threads: 2}, all: {precision: fp32}}
libs: [sdk.zip]
runs: 20
warmup: 1
timeout: 60
min_duration: 1.5
rounds: 3
cpus: [big, 0-1]
max_temp: 40
cool_timeout: 30
baseline: last-night
floor: 0.1
floor_ms: 0.5
min_delegated: 0.9
min_psnr: 35
checks: false
limits: {p50_ms: 8, p90_ms: 9, p99_ms: 10, load_ms: 500, memory_mb: 300, delegated: 0.95, psnr_db: 40, cosine: 0.99}
models:
  - plain.tflite
  - name: detector
    path: detector.tflite
    variants: [{soc: [SM8650], path: detector-qualcomm.tflite}]
    signature: serving_default
    inputs: {image: image.npy}
    expected: [boxes.npy]
    reference: float.tflite
    dims: {batch: 2}
    buffer_type: host_memory
    profile: true
    diagnose: false
  - path: chat.litertlm
    runtime: [litert-lm]
    parts: {vision: [gpu]}
    prompt: What is the capital of France?
    expect: Paris
    prefill: 128
    decode: 32
    limits: {first_token_ms: 400, prefill_tokens_per_s: 500, decode_tokens_per_s: 15}
overrides:
  - select: [soc.vendor=samsung]
    models: [detector]
    sustain: 600
