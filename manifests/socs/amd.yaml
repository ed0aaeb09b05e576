schema: 1
vendor: amd
sources:
  spellings: A model's recollection, unchecked.
spellings: [AMD]
