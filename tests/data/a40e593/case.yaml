# It leaves to their defaults the keys whose defaults have changed since.
grid: {ne: 2, levels: 6, physics_grid: gll}
time: {duration: 3 steps}
initial:
  constants: {qi: 1.0e-5, ni: 1.0e4}
processes:
  - dynamics
  - surface
  - {group: mac_mic, substep: 300 seconds, processes: [shoc, cld_fraction, spa, p3]}
  - rrtmgp
rrtmgp: {rad_frequency: 2 hours}
output:
  - {filename_prefix: state, frequency: 1 step, floating_point_precision: double, fields: [ps, T_mid_at_model_top]}
  - {filename_prefix: mean, frequency: 2 steps, averaging_type: average, floating_point_precision: double, fields: [ps, LongwaveCloudForcing]}
