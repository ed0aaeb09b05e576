# yaml-language-server: $schema=../schemas/spec.schema.json
# A backend for each part of a model. A .tflite's parts are its signatures.
schema: 1
models:
  - path: translator.tflite
    parts:
      encode: [npu, gpu]
      decode: cpu
