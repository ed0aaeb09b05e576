# What a runtime cannot do with a model: its operators, shapes and types, and backends that the build lacks.
schema: 1

signatures:
  - code: dynamic-shape
    patterns: Failed to set custom allocation for output tensor (?P<name>\S+)
    message: The shape of the output {name} depends on the data, which LiteRT's compiled models cannot return.
    fix: Export the model with outputs of a fixed shape, padded if need be.
  - code: unsupported-op
    patterns: 'Node number \d+ \((?P<op>\w+)\) failed to invoke'
    when: Stub operation invoked
    message: Only the CPU provides the custom operator {op}, and only while the model is not split.
    fix: Export the model without it, or use the cpu.
  - code: unsupported-op
    patterns: Stub operation invoked
    unless: 'Node number \d+ \(\w+\) failed to invoke'
    message: The model has a custom operator that only the CPU provides, and only while the model is not split.
    fix: Export it without custom operators, or use the cpu.
  - code: unsupported-op
    patterns: Sparsity tensors may not yet be fully supported
    when: invalidly specified in schema
    message: The model has sparse weights, which LiteRT does not handle off the CPU.
    fix: Export it with dense weights, or use the cpu.
  - code: unsupported-op
    patterns:
      - 'unresolved custom op: (?!DISPATCH_OP)(?P<op>[\w.:-]*\w)'
      - "Didn't find (custom )?op for (builtin opcode|name) '(?P<op>\\w+)'"
      - '(No Op registered for|Could not find an implementation for( the node)?) (?P<op>[\w.]+)'
      - '(?<![\w.:])(?P<op>[\w.:]++)\(-?\d+\) is not a registered function/op'
      - 'Failed to find kernel for (?P<op>[\w.]+)'
      - 'Missing operator: (\[\d+\] )?(?P<op>[\w.:]+)'
      - "kernel '(?P<op>\\w+::[\\w.]+)' not found"
      - 'NYI for operation .(?P<op>\w+)'
      - 'Unsupported operation: (?P<op>\w+)'
      - "(Don't support type|Not support type) \\[(?P<op>\\w+)"
      - 'No translation registered for op type (?P<op>\w+)'
      - 'layer (?P<op>\S+) not exists or registered'
    message: The runtime has no operator {op}.
    fix: Export the model without it, or give a build of the runtime that has it with --libs.
  - code: unsupported-op
    patterns:
      - Select TensorFlow op\(s\).{0,60}not supported|Regular TensorFlow ops are not supported
      - Op builtin_code out of range|Operator not supported\.|(Operation|Shape)Validator failed
      - Unsupported model IR version|Opset \d+ is under development|unknown model architecture
    message: The model has operators, or versions of them, that this build of the runtime lacks.
    fix: Give a newer runtime with --libs, or export the model with built-in operators of an older version.

  - code: dynamic-shape
    patterns:
      - only supports static-sized tensors|Dynamic-sized tensors not supported
      - dynamic (input )?(shapes?|dimensions?|tensors?) (is |are )?(not supported|unsupported)
      - (does ?n.t|does not) support dynamic (input )?(shape|dim)|has dynamic shape\. This is not supported
      - Attempted to resize a (static|bounded) tensor
    message: The backend needs fixed shapes, and the model has dynamic ones or was given others.
    fix: Fix each dimension with --dim NAME=N, or export the model with the shapes that it will get.

  - code: backend-unavailable
    patterns:
      - '(?P<name>\b\w+) execution provider is not (supported|enabled) in this build'
      - "Unknown provider name '?(?P<name>[^' .]*)"
      - "Specified provider '(?P<name>\\w+)' is not in available provider"
      - "has no accelerator named '(?P<name>[^']*)'"
      - 'Unsupported backend: (?P<name>[^.]{1,100})\. Supported backends'
      - 'llama.cpp lists no device for the backend (?!gpu\b)(?P<name>.{1,100})'
      - 'Backend (?P<name>\w+) is not (registered|available)'
      - 'None of the preferred backends \[(?P<name>[^\]]*?) ?\] are supported'
      - 'Could not find the specified NNAPI accelerator: (?P<name>[\w-]+)'
      - '(error|argument .{0,20}): invalid device: (?P<name>\w+)'
    message: This build of the runtime has no backend {name}.
    fix: Check the name, or give a build that has it with --libs.
  - code: backend-unavailable
    rank: echo
    patterns:
      - No loaded backends available|no backends are loaded|execution provider in .{0,300} offers no device
      - NNAPI delegate requested but no accelerators available|Fail(ed)? to (load|get) enn runtime
    message: The runtime has the backend asked for neither built in nor on this device.
    fix: Give its libraries with --libs; `edgekit probe` shows what the device has.

  - code: precision-unsupported
    rank: likely
    patterns:
      - 'Type \W?(?P<type>(u?int|b?float)\d+)\W? (\(\d+\) )?(is )?(not (currently )?supported|unsupported)'
      - '(Unsupported|not support(ed)?) (tensor |input |element )?(data ?)?type\W{1,3}(?P<type>(u?int|b?float|fp)\d+)\b'
    when: &refusal
      - failed to (prepare|invoke|apply|create|finalize|compile|build)|failed with status|(Ort|Runtime|IllegalArgument|IllegalState)(Exception|Error)|Fatal signal
      - fallback to CPU EP has been explicitly disabled|Some ops are not accelerated
      - not supported by any specified backend
    message: The backend cannot compute with {type}.
    fix: Convert the model to a type that the backend has, or use another backend.

  - code: dynamic-shape
    rank: likely
    patterns: Cannot get shape
    unless: 'All nodes placed on \[QNN'
    message: The NPU needs fixed shapes, and the model has dynamic ones.
    fix: Fix each dimension with --dim NAME=N, or export the model with fixed shapes.

  - code: unsupported-op
    rank: likely
    patterns:
      - 'No shader implementation for (?P<op>\w+)'
      - 'No selector for (?P<op>\w+)'
      - 'TfLiteGpuDelegate (Init|Prepare): (?P<op>[A-Z_\d]{3,}|\w+Converter): '
      - 'Op code (?P<op>\d+) is currently not delegated'
    message: The delegate cannot run {op} as this model uses it.
    fix: Export the model without it, or use another backend.

  - code: unsupported-op
    rank: echo
    patterns: &refused
      - 'backendValidateOpConfig\(\) failed for node .{0,300}? of type \W(?P<op>\w+)'
      - 'Unsupported nodes in QNN EP.{0,300}?type: (?P<op>\w+)'
      - '(?P<op>\b\w+): (Operation is not supported|Not supported op|Max version supported)'
      - 'Not supported op (?P<op>\w+)'
      - 'Layer of type (?P<op>\w+) is not supported on'
      - '(?P<op>\b\w+): not supported by (armnn|any specified backend)'
      - 'Operator (?P<op>\w+) \[\d+\] is not supported by'
      - 'Node supported: \[0\] Operator type: \[(?P<op>\w+)'
      - 'Operator (?P<op>\w+) \(v\d+\) refused by NNAPI'
      - '(?P<op>\bop code #\d+) cannot be handled by this delegate'
    when: *refusal
    message: The accelerator cannot run {op} as this model uses it.
    fix: Export the model without it, or let the CPU run that part.
  - code: unsupported-op
    rank: echo
    patterns:
      - ANEURALNETWORKS_(BAD_DATA|OP_FAILED)|NNAPI returned failure
      - The model cannot run using the current set of target devices
      - Some ops are not accelerated
      - Batch size mismatch|Only identical batch dimension
      - GpuDelegate (Init|Prepare).{0,200}(not supported|unsupported|bad input dims|Node is already|Expected|Invalid (shape|axis))
    message: The accelerator refuses operators of this model.
    fix: Export the model with simpler operators and a batch of 1, or use another backend.

  # A run that leaves some operators to the CPU prints the same lines, and works.
  - code: unsupported-op
    rank: remark
    patterns: *refused
    message: The accelerator leaves {op} to the CPU.
    fix: Export the model without it, if the run is too slow.
  - code: unsupported-op
    rank: remark
    patterns:
      - operations are not supported by (the )?GPU delegate|operations will run on the GPU, and the remaining
      - 'number of partitions supported by \w+: ([2-9]|\d\d)|Unsupported nodes in \w+ EP'
    message: The accelerator leaves some operators to the CPU.
    fix: Export the model without them, if the run is too slow.
