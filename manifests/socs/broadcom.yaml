schema: 1
vendor: broadcom
sources:
  spellings: A model's recollection, unchecked.
spellings: [Broadcom, brcm]
