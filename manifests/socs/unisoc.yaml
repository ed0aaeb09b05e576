schema: 1
vendor: unisoc
sources:
  names, platforms: >-
    Public device trees and firmware notes for SC9863A, T616, T618, UMS9230 and UMS9621; otherwise a model's
    recollection, unchecked.
spellings: [Unisoc, Spreadtrum, sprd]
part_numbers:
  '(UMS\d{3,4}|UIS\d{4}|UD7\d\d)': '{}'
  'S[CP]?(7731|98\d\d)': 'SC{}'
socs:
  UMS9621: {names: [Unisoc T750, Unisoc T765, Unisoc T8200], aliases: [T750, T765, T8200]}
  UMS9620: {names: [Unisoc T760, Unisoc T770, Unisoc T820], aliases: [T760, T770, T820, T8100, T9100]}
  UMS9230: {names: [Unisoc T606, Unisoc T612, Unisoc T615, Unisoc T616, Unisoc T619],
            aliases: [T606, T612, T615, T616, T619, T620, T7200, T7225, T7250, T7255, T7280], platforms: qogirl6}
  UMS512: {names: [Unisoc T610, Unisoc T618, Unisoc T700], aliases: [T610, T618, T700]}
  UMS312: {names: Unisoc T310, aliases: T310}
  UD710: {names: Unisoc T710, aliases: T710}
  SC9863: {names: Unisoc SC9863A}
  SC9832: {names: Unisoc SC9832E}
  SC7731: {names: Unisoc SC7731E}
