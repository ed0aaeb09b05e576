schema: 1
vendor: rockchip
sources:
  platforms: >-
    TheGammaSqueeze/GammaOSCoreVendor, vendor/build.prop, for rk356x; otherwise a model's recollection, unchecked.
spellings: [Rockchip, rk] # as in rk30board, the hardware of every Rockchip device
part_numbers:
  '(R[KV]\d{4})': '{}'
socs:
  RK3588: {names: Rockchip RK3588}
  RK3576: {names: Rockchip RK3576}
  RK3568: {names: Rockchip RK3568, platforms: rk356x}
  RK3566: {names: Rockchip RK3566, platforms: rk356x}
  RK3562: {names: Rockchip RK3562}
  RK3528: {names: Rockchip RK3528}
  RK3399: {names: Rockchip RK3399}
  RK3326: {names: Rockchip RK3326}
  RK3288: {names: Rockchip RK3288}
