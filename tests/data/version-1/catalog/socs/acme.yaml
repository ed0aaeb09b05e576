schema: 1
vendor: acme
sources: {socs: Made up.}
spellings: [acmesemi]
part_numbers: {'AC-(\d+)': 'AC{}'}
socs:
  AC100:
    names: [Acme One]
    aliases: [AC100P]
    platforms: [anvil]
    codenames: [rocket]
    ids: ["999"]
    hexagon_arch: v75
    qnn_id: 57
    fp16: true
    vtcm_mb: 8
    neuropilot: [v8]
    litert_target: AC100
