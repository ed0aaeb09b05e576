# onert, Arm NN and adapter libraries. Their missing operators are in 5-models.yaml with the others'.
schema: 1

signatures:
  - code: backend-unavailable
    patterns: 'Backend (?P<name>\S+) is not available; this build has \[ ?(?P<present>[^\]]*?) ?\]'
    message: "This build of the runtime has no backend {name}; it has: {present}."
    fix: Use one of those, or give a build that has it with --libs.

  - code: adapter-build
    patterns:
      - was not built for version \d+ of the adapter table
      - leaves a function out of the adapter table
      - cannot locate symbol "edgekit_adapter"
    message: The adapter library does not fit this runner's table of functions.
    fix: Build it again with this edgekit's edgekit_adapter.h, and fill in every function.

  - code: unsupported-op
    patterns:
      - 'Fail to load model: (?P<reason>sparsity is supported only.{0,200}?|Invalid number of input tensors.{0,200}?)\.?$'
    message: "onert cannot load the model: {reason}."
    fix: Export the model with dense float32 weights, or use another runtime.
  - code: unsupported-op
    patterns: 'Fail to find backend for (?P<op>\w+) operation'
    message: The backend that was given for {op} is not among those that onert loaded.
    fix: Name it among the available backends too, and check that the build has it.
  - code: unsupported-op
    patterns: 'Operator not supported\..{0,100} opcode:-?\d+ / (?P<op>\w+)'
    message: Arm NN's parser has no operator {op}.
    fix: Export the model without it, or give a newer Arm NN with --libs.
  - code: unsupported-op
    patterns: 'Layer of type (?P<op>\w+) is not supported on any preferred backend'
    message: None of the backends in use takes the layer {op}.
    fix: Let CpuRef take it with --option fallback=CpuAcc,CpuRef, or export the model without it.

  - code: model-name
    patterns: 'Failed to open (?P<suffix>\w+) loader'
    message: onert chooses its loader by the file's extension, and has none for .{suffix}.
    fix: Name the file .tflite or .circle.
