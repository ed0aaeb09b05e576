schema: 1
vendor: hisilicon
sources:
  names, platforms: >-
    The dumps of getActivity/AndroidSystemPropertyCollect where they have the part; otherwise a model's
    recollection, unchecked.
spellings: [HiSilicon, hisi, Kirin]
part_numbers:
  # The letters after 9000 name other silicon; elsewhere they are a suffix.
  'Kirin ?(9000(?:SL|S|E|WL|W|L)|\d{3,4})': 'Kirin {}'
  'Hi(3[67]\d\d|6[24]\d\d)': 'Hi{}'
socs:
  Kirin 9020: {names: Kirin 9020}
  Kirin 9010: {names: Kirin 9010}
  Kirin 9000SL: {names: Kirin 9000SL}
  Kirin 9000S: {names: Kirin 9000S}
  Kirin 9000E: {names: Kirin 9000E}
  Kirin 9000: {names: Kirin 9000}
  Kirin 8000: {names: Kirin 8000}
  Kirin 990: {names: Kirin 990, aliases: Hi3690}
  Kirin 985: {names: Kirin 985}
  Kirin 980: {names: Kirin 980, aliases: Hi3680}
  Kirin 970: {names: Kirin 970, aliases: Hi3670}
  Kirin 960: {names: Kirin 960, aliases: Hi3660}
  Kirin 955: {names: Kirin 955, aliases: Hi3650}
  Kirin 950: {names: Kirin 950, aliases: Hi3650}
  Kirin 820: {names: Kirin 820}
  Kirin 810: {names: Kirin 810, aliases: Hi6280, platforms: orlando}
  Kirin 710: {names: Kirin 710, aliases: Hi6260}
  Kirin 659: {names: Kirin 659, aliases: Hi6250}
  Kirin 658: {names: Kirin 658, aliases: Hi6250}
  Kirin 655: {names: Kirin 655, aliases: Hi6250}
  Kirin 650: {names: Kirin 650, aliases: Hi6250}
