# DCMIP2012 test 2-0: air at rest over ridges 2000 m high. Any wind is the model's error.
case: resting-mountain
grid:
  ne: 30
  levels: 30
  top_pressure: 20545 # 12 km
  physics_grid: gll
time:
  duration: 6 days
  ncpl: 48
initial:
  state: resting-mountain
processes: [dynamics]
dynamics:
  rayleigh_friction_decay_time: 0
  omega: 0
  nu_top: 0
output:
  - filename_prefix: state
    frequency: 1 day
    fields: [ps, U, V]
