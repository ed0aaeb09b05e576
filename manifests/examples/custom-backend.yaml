# yaml-language-server: $schema=../schemas/spec.schema.json
# A provider that edgekit does not know. Its name and options reach ONNX Runtime as they are.
schema: 1
libs: [my-onnxruntime-build]
models:
  - path: classifier.onnx
    backends: [OpenVINO, cpu]
    options:
      OpenVINO: {device_type: NPU, num_streams: 2, cache_dir: "0800"}
