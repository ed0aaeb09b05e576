Backend: CPU GPU NPU custom is_custom parse value
BackendCapabilities: add as_dict get has
BackendDescriptor: details kind memory_bytes name software
BackendKind: CPU CUDA EDGETPU ENN HTP METAL NEURON NNAPI OPENCL OPENGL OPENVINO VULKAN WEBGPU XNNPACK as_config
  from_config
BackendOption: name text type value
BackendOptions: add as_dict get has
DeviceResult: changes deployment drops facts findings freed_bytes host manifest manifest_path resumed retries runs
  seconds serial state status transfer
EdgekitError: status
Facts: api_level available_memory_bytes battery buffers build capabilities cpu device_nodes free_bytes is_android
  libraries manufacturer memory_bytes model page_size platform public_libraries soc store thermal
FarmError: status
Finding: code evidence fix message severity
LeasedDevice: deploy facts shell
Manifest: backends backends_of device models relative_to render schema with_paths
Progress: advance confirm finish step
Results: devices exit_status findings of packages schema status support to_json
Run: accuracy backend buffers capabilities cold_load_ms concluded conditions devices emulated findings first_run_ms
  gates generation generation_samples inputs kind label latency_ms load_ms log model options outputs peak_memory_bytes
  placement profile providers runtime runtime_version selected signal status sustained text warm_load_ms
TensorBufferType: AHWB DMA_BUF FAST_RPC GL_BUFFER GL_TEXTURE HOST_MEMORY ION METAL_BUFFER METAL_BUFFER_FP16 METAL_BUFFER_PACKED
  METAL_TEXTURE METAL_TEXTURE_FP16 OPENCL_BUFFER OPENCL_BUFFER_FP16 OPENCL_BUFFER_PACKED OPENCL_IMAGE_BUFFER OPENCL_IMAGE_BUFFER_FP16
  OPENCL_TEXTURE OPENCL_TEXTURE_FP16 OPENVINO UNKNOWN VULKAN_BUFFER VULKAN_BUFFER_FP16 VULKAN_BUFFER_PACKED VULKAN_IMAGE_BUFFER
  VULKAN_IMAGE_BUFFER_FP16 VULKAN_TEXTURE VULKAN_TEXTURE_FP16 WEBGPU_BUFFER WEBGPU_BUFFER_FP16 WEBGPU_BUFFER_PACKED
  WEBGPU_IMAGE_BUFFER WEBGPU_IMAGE_BUFFER_FP16 WEBGPU_TEXTURE WEBGPU_TEXTURE_FP16 of
Unsigned: ''
UsageError: status
backend_capabilities: 0:runtime 1:backend catalog
clean: all_devices any_devices catalog progress reconnect select serials servers soc wait
compare: 0:old 1:new floor floor_ms
demo: accept_licenses all_devices any_devices backends baseline buffer_type catalog checks cool_timeout cpus decode
  diagnose dims each expect expected floor floor_ms inputs libs limits max_temp min_delegated min_duration min_psnr
  options out prefill profile progress prompt reconnect reference resume rounds runs runtime select serials servers
  signature soc store_limit sustain timeout verify wait warmup
deploy: 0:target accept_licenses all_devices any_devices backends baseline buffer_type catalog checks cool_timeout
  cpus decode diagnose dims each expect expected floor floor_ms inputs libs limits max_temp min_delegated min_duration
  min_psnr options out prefill profile progress prompt reconnect reference resume rounds runs runtime select serials
  servers signature soc store_limit sustain timeout verify wait warmup
devices: catalog servers
edgekit clean: --all --any --catalog --json --reconnect --select --serial --server --wait -s
edgekit compare: --floor --floor-ms --json
edgekit completion: ''
edgekit demo: --accept-licenses --all --any --backend --baseline --buffer-type --catalog --checks --cool-timeout
  --cpus --decode --diagnose --dim --each --expect --expected --floor --floor-ms --input --json --libs --limit --max-temp
  --min-delegated --min-duration --min-psnr --no-checks --no-diagnose --option --out --prefill --profile --prompt
  --reconnect --reference --resume --rounds --runs --runtime --select --serial --server --signature --soc --store-limit
  --sustain --timeout --verify --wait --warmup -s
edgekit deploy: --accept-licenses --all --any --backend --baseline --buffer-type --catalog --checks --cool-timeout
  --cpus --decode --diagnose --dim --each --expect --expected --floor --floor-ms --input --json --libs --limit --max-temp
  --min-delegated --min-duration --min-psnr --no-checks --no-diagnose --option --out --prefill --profile --prompt
  --reconnect --reference --resume --rounds --runs --runtime --select --serial --server --signature --soc --store-limit
  --sustain --timeout --verify --wait --warmup -s
edgekit devices: --catalog --json --server
edgekit explain: --catalog --json
edgekit farm: --accept-licenses --all --backend --baseline --buffer-type --catalog --checks --cool-timeout --cpus
  --decode --diagnose --dim --each --expect --expected --floor --floor-ms --input --json --libs --limit --max-temp
  --min-delegated --min-duration --min-psnr --no-checks --no-diagnose --option --out --prefill --profile --prompt
  --reconnect --reference --rounds --runs --runtime --select --send --serial --signature --soc --sustain --timeout
  --wait --warmup -s
edgekit plan: --all --backend --baseline --buffer-type --catalog --checks --cool-timeout --cpus --decode --diagnose
  --dim --each --expect --expected --floor --floor-ms --getprop --input --json --libs --limit --max-temp --min-delegated
  --min-duration --min-psnr --no-checks --no-diagnose --option --out --prefill --profile --prompt --reference --rounds
  --runs --runtime --select --serial --server --signature --soc --sustain --timeout --warmup -s
edgekit probe: --all --catalog --getprop --json --out --select --serial --server --soc -s
edgekit report: --json --out
edgekit runtimes fetch: --accept-licenses --backend --catalog --json --target
edgekit runtimes list: --catalog --json
edgekit validate: --accept-licenses --all --any --api-level --backend --bundle --bundle-libs --bundle-models --capabilities
  --catalog --checks --env --getprop --json --libs --model --no-checks --out --page-size --reconnect --reference
  --runs --runtime --select --serial --server --soc --timeout --wait -s
explain: 0:log catalog
farm: 0:hosts 1:target accept_licenses all_devices backends baseline buffer_type catalog checks cool_timeout cpus
  decode diagnose dims each expect expected floor floor_ms inputs libs limits max_temp min_delegated min_duration
  min_psnr options out prefill profile progress prompt pytest reconnect reference rounds runs runtime select send
  serials signature soc sustain timeout wait warmup
fetch_runtime: 0:name 1:targets accept_licenses backends catalog progress
finding codes: accuracy-unchecked adapter-build api-level application backend-unavailable bad-archive bad-input
  bad-library buffer-type bundle capability-lost crash device-busy device-files device-lost device-unauthorized
  dispatch-mismatch dispatch-missing download-failed dsp-memory dsp-search-path dsp-session dynamic-shape fallback
  from-catalog gpu-driver gpu-unavailable hash-mismatch hexagon-libs host-files host-lost host-setup illegal-instruction
  inconclusive interrupted license license-required limit-missed missing-library missing-symbol model-for-other-soc
  model-name neuron-adapter no-adb no-baseline no-compiler no-device no-figures no-lease no-libraries no-match no-profile
  no-sensors no-space no-such-cpus noisy option-ignored out-of-memory page-size precision-unsupported precompiled-only
  reconnected regression resumed run-failed sdk-mismatch several-builds silent-fallback test-failed test-skipped
  test-xfailed throttled timeout unpinned-download unsupported-op wrong-output wrong-platform
json: devices findings packages schema status support
json.devices: changes deployment drops facts findings freed_bytes host manifest manifest_path resumed retries runs
  seconds serial state status transfer
json.devices.changes: fact new old
json.devices.drops: files label ladders status
json.devices.drops.files: built_for bytes name qnn_build sha256 source
json.devices.drops.ladders: backend runtime status steps
json.devices.drops.ladders.steps: detail log name status
json.devices.facts: api_level available_memory_bytes battery buffers build capabilities cpu device_nodes free_bytes
  libraries manufacturer memory_bytes model page_size platform public_libraries soc store thermal
json.devices.facts.battery: celsius percent powered
json.devices.facts.buffers: answer devices library reason version
json.devices.facts.buffers.devices: details kind memory_bytes name software
json.devices.facts.build: fingerprint id kernel release security_patch
json.devices.facts.capabilities: answer devices library reason version
json.devices.facts.capabilities.devices: details kind memory_bytes name software
json.devices.facts.cpu: clusters cores features
json.devices.facts.cpu.clusters: core cpus max_mhz
json.devices.facts.soc: candidates evidence fp16 hexagon_arch litert_target model name neuropilot qnn_id vendor
  vtcm_mb
json.devices.facts.thermal: celsius status
json.devices.manifest: backends device models schema
json.devices.manifest.backends: available backend cache cache_share cached_model code emulated env files fix kind
  model options path profiling reason runtime settings uses_native_library
json.devices.manifest.backends.files: name package supply
json.devices.manifest.device: api_level model platform soc
json.devices.manifest.device.soc: candidates evidence fp16 hexagon_arch litert_target model name neuropilot qnn_id
  vendor vtcm_mb
json.devices.manifest.models: backends baseline buffer_type checks compared_with cool_timeout cpus decode diagnose
  dims each expect expected floor floor_ms group inputs libs limits max_temp min_delegated min_duration min_psnr
  name options path prefill profile prompt reference rounds runs runtime signature sustain timeout warmup
json.devices.manifest.models.limits: cosine decode_tokens_per_s delegated first_token_ms load_ms memory_mb p50_ms
  p90_ms p99_ms prefill_tokens_per_s psnr_db
json.devices.runs: accuracy backend buffers capabilities cold_load_ms conditions devices emulated findings first_run_ms
  gates generation generation_samples inputs kind label latency_ms load_ms log model options outputs peak_memory_bytes
  placement profile providers runtime runtime_version selected signal status sustained text warm_load_ms
json.devices.runs.accuracy: first_wrong_op outputs psnr_db reference verdict
json.devices.runs.accuracy.first_wrong_op: name op reason
json.devices.runs.accuracy.outputs: cosine matching max_error name new_non_finite problem psnr_db top_k verdict
  worst_sample
json.devices.runs.buffers: direction name offered used
json.devices.runs.conditions: control_ms cooled_s cpus hot noisy readings spread
json.devices.runs.conditions.readings: battery thermal time
json.devices.runs.conditions.readings.battery: celsius percent powered
json.devices.runs.conditions.readings.thermal: celsius status
json.devices.runs.devices: details kind memory_bytes name software
json.devices.runs.gates: baseline change interval limit message name status value
json.devices.runs.generation: decode_tokens decode_tokens_per_s first_token_ms prefill_tokens prefill_tokens_per_s
json.devices.runs.inputs: dtype name path sample scale shape zero_point
json.devices.runs.latency_ms: count max mean min p50 p90 p99 rounds samples
json.devices.runs.outputs: dtype name path sample scale shape zero_point
json.devices.runs.placement: assignment evidence nodes on_cpu partitions share verdict
json.devices.runs.placement.assignment: ms name op provider refused
json.devices.runs.placement.on_cpu: name op reason
json.devices.runs.profile: backend_ms copy_ms operators trace
json.devices.runs.profile.operators: backend ms name op
json.devices.runs.sustained: first_ms last_ms per_token seconds timeline window_s
json.devices.transfer: bytes_sent bytes_stored files_sent seconds
json.packages: backends license name path pinned platform runtime version
json.support: backend platforms runtime
lease: 0:serial catalog progress server soc wait
list_runtimes: catalog
plan: 0:target all_devices backends baseline buffer_type catalog checks cool_timeout cpus decode diagnose dims each
  expect expected floor floor_ms getprop inputs libs limits max_temp min_delegated min_duration min_psnr options
  out prefill profile progress prompt reference rounds runs runtime select serials servers signature soc sustain
  timeout warmup
probe: all_devices catalog getprop out progress select serials servers soc
pytest assertions: assert_finding assert_passed assert_ran_on
pytest options: accept_licenses all catalog out reconnect select serial server soc wait
report: 0:results out
validate: 0:libs accept_licenses all_devices any_devices api_level backends bundle bundle_libs bundle_models capabilities
  catalog checks env getprop model out page_size progress reconnect reference runs runtime select serials servers
  soc timeout wait
