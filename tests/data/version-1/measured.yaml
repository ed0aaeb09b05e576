# Written by edgekit: what was measured on one device. It holds for this firmware build.
schema: 1
device:
  model: null
  soc: null
  platform: linux-x86_64
  build: null
  kernel: made-up
models:
  - name: add
    selected: cpu
    fastest: cpu  # emulators do not compete
    backends:
      - backend: cpu
        works: true
        emulated: false
        placement: proven
        accuracy: unchecked
        psnr_db: null
        p50_ms: 0.0051
        load_ms: 0.6
