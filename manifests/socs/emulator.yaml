schema: 1
vendor: emulator
sources:
  platforms: A model's recollection of each emulator's ro.hardware, unchecked.
spellings: [AOSP]
socs:
  ranchu: {names: Android Emulator, platforms: [ranchu, goldfish]}
  cuttlefish: {names: Cuttlefish, platforms: [cutf, vsoc]}
  vbox86: {names: Genymotion, platforms: [vbox86, vbox86p]}
  redroid: {names: Redroid, platforms: redroid}
  waydroid: {names: Waydroid, platforms: waydroid}
