schema: 1
vendor: nxp
sources:
  spellings: A model's recollection, unchecked.
spellings: [NXP, Freescale, fsl, imx]
