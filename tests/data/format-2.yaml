# The resolved configuration of a ferrel run.
case: format-2
grid:
  ne: 2
  levels: 3
  cubed_sphere_map: 2
  physics_grid: pg2
time:
  start: 0001-01-01 00:00:00
  calendar: noleap
  duration: 1 step
  ncpl: 24
initial:
  state: aquaplanet
  constants: {}
  seed: 0
tracers:
- name: qv
processes:
- dynamics
- surface
- boundary_layer
- macrophysics
- radiation
dynamics:
  enabled: true
  theta_hydrostatic_mode: false
  tstep_type: 9
  theta_advect_form: 1
  se_tstep: 600.0
  dt_remap_factor: 2
  dt_tracer_factor: 6
  vert_remap_q_alg: 10
  transport_alg: 12
  se_limiter_option: 9
  semi_lagrange_halo: 2
  semi_lagrange_hv_q: 1
  hypervis_subcycle_q: 6
  se_ftype: 2
  enable_energy_fixer: true
  nu: 3.4e-8
  hypervis_scaling: 3.0
  hypervis_subcycle: 1
  nu_top: 250000.0
  hypervis_subcycle_tom: 1
  hv_ref_profiles: 6
  pgrad_correction: 1
  dp3d_thresh: 0.125
  vtheta_thresh: 100.0
  rearth: 6376000.0
  omega: 0.00007292
transport:
  enabled: true
remap:
  enabled: true
surface:
  enabled: true
  exchange_coefficient: 0.0011
  gustiness: 5.0
  sst_offset: 0.0
boundary_layer:
  enabled: true
  mixing_length: 300.0
  top_pressure: 85000.0
  decay_pressure: 10000.0
macrophysics:
  enabled: true
radiation:
  enabled: true
  rad_frequency: 1 step
  equator_optical_depth: 6.0
  pole_optical_depth: 1.5
  linear_fraction: 0.1
checks: {}
log:
  hashes: step
compute:
  block_size: 128
  synchronize: false
  poison: false
  timeout: 600 seconds
output:
- filename_prefix: mean
  averaging_type: average
  frequency: 2 steps
  floating_point_precision: double
  fields:
  - ps
  skip_t0_output: false
restart:
  frequency: 1 day
  keep: 2
