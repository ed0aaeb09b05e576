# yaml-language-server: $schema=../schemas/spec.schema.json
# One model, on each device's NPU, else its GPU, else its CPU.
schema: 1
models:
  - path: detector.tflite
