schema: 1
vendor: nvidia
sources:
  spellings: A model's recollection, unchecked.
spellings: [NVIDIA, Tegra]
