# DCMIP2012 test 2-1: a wind of 20 m/s over ridges, on a planet 500 times smaller than the Earth.
# Its waves trail downstream only if the air is not hydrostatic. It is meant for a GPU.
case: mountain-wave
grid:
  ne: 20
  levels: 60
  top_pressure: 3281.8 # 30 km
  physics_grid: gll
time:
  duration: 2 hours
  ncpl: 21600
initial:
  state: mountain-wave
processes: [dynamics, rayleigh_sponge]
dynamics:
  rayleigh_friction_decay_time: 0
  rearth: 12752
  omega: 0
  nu_top: 0
output:
  - filename_prefix: state
    frequency: 40 minutes
    fields: [ps, T_mid, U]
