schema: 1
vendor: amlogic
sources:
  spellings: A model's recollection, unchecked.
spellings: [Amlogic, meson]
