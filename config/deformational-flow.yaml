# The non-divergent flow of Lauritzen et al. (2012). It draws the tracers into filaments and brings
# them back after 12 days, when the run prints their errors.
case: deformational-flow
grid:
  ne: 16
  levels: 2
  physics_grid: gll
time:
  duration: 12 days
  ncpl: 12
initial:
  state: isothermal
  constants: {constant: 0.5}
tracers:
  - {name: hills, pattern: gaussian-hills}
  - {name: bells, pattern: cosine-bells}
  - {name: inverted_bells, pattern: inverted-bells}
  - {name: correlated_bells, pattern: correlated-bells}
  - {name: cylinders, pattern: slotted-cylinders}
  - constant
processes: [dynamics]
dynamics:
  prescribed_wind: deformational-flow
  transport_alg: 12
  # At the usual 4 ne steps a period, the fastest air crosses nearly three elements in each.
  semi_lagrange_halo: 3
  theta_hydrostatic_mode: true
  nu: 0
output:
  - filename_prefix: state
    frequency: 6 days
    floating_point_precision: double
    fields: [hills, bells, inverted_bells, correlated_bells, cylinders, constant]
