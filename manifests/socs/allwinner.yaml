schema: 1
vendor: allwinner
sources:
  spellings: A model's recollection, unchecked.
spellings: [Allwinner, sunxi]
