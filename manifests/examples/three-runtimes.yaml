# One model on three runtimes, in one table. All outputs are compared with those of the first one's CPU.
runtime: [litert, onert, armnn]
backends: [cpu]
libs: [armnn-sdk]
models:
  - classifier.tflite
