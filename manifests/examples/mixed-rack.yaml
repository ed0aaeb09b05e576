# yaml-language-server: $schema=../schemas/spec.schema.json
# Two models on a rack of different phones. Paths are relative to this file.
schema: 1
runs: 100
options:
  cpu: {threads: 4}
  npu:
    htp_performance_mode: sustained_high_performance  # each vendor takes only its own options
    neuron_performance_mode: sustained_speed

models:
  - name: detector
    path: detector.tflite  # for every other chip, and the reference for the variants
    variants:
      - {soc: [SM8650, SM8750], path: detector-qualcomm.tflite}
      - {soc: Dimensity 9300, path: detector-mediatek.tflite}
    options:
      gpu: {precision: fp16}

  - path: classifier.onnx
    dims: {batch: 1}
    min_psnr: 35

overrides:
  - select: soc.vendor=samsung
    models: detector
    options:
      gpu: {precision: fp32}
  - select: [api_level<30, soc.vendor!=qualcomm]
    backends: [cpu]
