schema: 1
signatures:
  - code: no-space
    patterns: No space left on device
    message: The device's disk is full.
    fix: Free some space, or run `edgekit clean`.
  - code: page-size
    patterns: 'program alignment \(\d+\) cannot be smaller than system page size'
    message: A library is not aligned for this device's 16 KB pages.
    fix: Use a newer build, or link it with -Wl,-z,max-page-size=16384.
  - code: wrong-platform
    patterns: ['invalid ELF header|wrong ELF class|bad ELF magic', 'is (32-bit|for EM_\w+.*) instead of', 'GLIBC(XX)?_[\d.]+. not found']
    message: A library was built for another platform than this device.
    fix: Give a build for this device with --libs.
  - code: missing-symbol
    patterns: ['cannot locate symbol "(?P<symbol>[^"]+)"', 'undefined symbol: (?P<symbol>\w+)']
    message: No library defines {symbol}.
    fix: Use libraries of one release, and one that is recent enough.
  - code: gpu-unavailable
    patterns: ['No (supported )?adapters|Found no drivers|Failed to initialize WebGPU environment', "Couldn't load Vulkan"]
    message: The GPU cannot be opened, because the device has no usable Vulkan driver.
    fix: Install the GPU's Vulkan driver; `edgekit probe` shows what the device has.
  - code: missing-library
    patterns:
      - '^(?!INFO).*?(?P<library>[\w.+-]+): cannot open shared object file'
      - '^(?!INFO).*library "(?P<library>[^"]+)" not found'
    message: The library {library} is not on the device.
    fix: Pass it with --libs.
  - code: unsupported-op
    patterns:
      - 'unresolved custom op: (?!DISPATCH_OP)(?P<op>\w+)'
      - "Didn't find op for builtin opcode '(?P<op>\\w+)'"
      - '(?:No Op registered for|Could not find an implementation for) (?P<op>\w+)'
      - '(?P<op>[\w.:]+)\(-?\d+\) is not a registered function/op'
    message: The runtime has no operator {op}.
    fix: Export the model without it, or give a build of the runtime that has it with --libs.
  - code: dispatch-missing
    patterns: 'No usable Dispatch runtime found|No dispatch library found|No compiler plugin found'
    message: LiteRT could not load the NPU's dispatch library or compiler plugin.
    fix: Give them, with the vendor's libraries that they need, with --libs.
  - code: out-of-memory
    patterns: 'out of memory|std::bad_alloc|Failed to allocate memory'
    message: The device ran out of memory.
    fix: Use a smaller or quantised model, or smaller inputs.
  - code: backend-unavailable
    patterns:
      - '(?P<name>\S+) execution provider is not supported in this build'
      - "Unknown provider name '?(?P<name>[^' .]*)"
      - "has no accelerator named '(?P<name>.*)'"
    message: This build of the runtime has no backend {name}.
    fix: Check the name, or give a build that has it with --libs.
