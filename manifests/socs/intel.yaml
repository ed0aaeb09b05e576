schema: 1
vendor: intel
sources:
  litert_target: google-ai-edge/LiteRT, litert/vendors/intel_openvino/supported_soc.csv.
  ids: Linux, drivers/accel/ivpu/ivpu_drv.h. That mobile Arrow Lake has Meteor Lake's id is a model's recollection.
  part_numbers: A model's recollection of Intel's processor numbers, unchecked.
spellings: [Intel]
# Only processors with an NPU: any other is just `intel`.
part_numbers:
  'Ultra \d 1\d\d[HU]': MTL
  'Ultra \d 2\d\dV': LNL
  'Ultra \d 2\d\d': ARL
  'Ultra X?\d 3\d\d': PTL
socs:
  MTL: {names: Intel Meteor Lake, ids: '8086:7d1d'}
  ARL: {names: Intel Arrow Lake, ids: ['8086:ad1d', '8086:7d1d']}
  LNL: {names: Intel Lunar Lake, litert_target: LNL, aliases: NPU4000, ids: '8086:643e'}
  PTL: {names: Intel Panther Lake, litert_target: PTL, aliases: NPU5010, ids: '8086:b03e'}
  WCL: {names: Intel Wildcat Lake, ids: '8086:fd3e'}
  NVL: {names: Intel Nova Lake, ids: '8086:d71d'}
