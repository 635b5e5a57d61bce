# The resolved configuration of a ferrel run.
case: format-1
grid:
  ne: 2
  levels: 3
  cubed_sphere_map: 2
  physics_grid: gll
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
  theta_hydrostatic_mode: true
  tstep_type: 5
  theta_advect_form: 1
  se_tstep: 600.0
  dt_remap_factor: 2
  dt_tracer_factor: 1
  vert_remap_q_alg: 10
  transport_alg: 0
  se_limiter_option: 9
  nu: 3.4e-8
  hypervis_scaling: 3.0
  hypervis_subcycle: 1
  nu_top: 250000.0
  hypervis_subcycle_tom: 1
  hv_ref_profiles: 0
  pgrad_correction: 0
transport:
  enabled: true
remap:
  enabled: true
surface:
  enabled: true
  exchange_coefficient: 0.0011
  gustiness: 0.0
  sst_offset: 0.0
boundary_layer:
  enabled: true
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
output: []
restart:
  keep: 2
