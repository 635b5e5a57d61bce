# The density current of Straka et al. (1993) in a cloud-resolving model alone: a cold bubble falls through
# neutral, dry air and spreads along the ground. After 900 s its front is 15 km from the middle.
case: crm-density-current
grid:
  physics_grid: column
  ne: 30
  levels: 64 # from 111 m at the ground to 89 m at the lid
  top_pressure: 44160 # 6.4 km
time:
  duration: 900 seconds
  ncpl: 1440
initial:
  sounding:
    ps: 100000
    thetal: [[0, 300], [7000, 300]]
processes: [crm]
crm:
  nx: 512
  dx: 100
  levels: 64
  time_step: 1
  acceleration: 0
  variance_transport: false
  sponge_fraction: 0
  hyperviscosity_time: 0
  diffusivity: 75
  noise: 0
  bubble: {amplitude: -15, z: 3000, x_radius: 4000, z_radius: 2000}
  shoc: {enabled: false}
  p3: {enabled: false}
output:
  - filename_prefix: state
    frequency: 300 seconds
    skip_t0_output: true
    floating_point_precision: double
    fields: [crm_T_mid, crm_u, crm_w, p_mid, z_mid]
