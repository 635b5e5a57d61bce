# A moist aquaplanet with SHOC, P3 and grey radiation, at EAMxx's steps for ne30.
case: ne30
grid:
  ne: 30
  levels: 72
time:
  duration: 1 day
  ncpl: 48
initial:
  state: aquaplanet
processes:
  - dynamics
  - surface
  - group: mac_mic
    substep: 150 seconds
    processes: [shoc, cld_fraction, spa, p3]
  - radiation
surface:
  # The start is calm at the surface, and a coarse grid stays so for weeks.
  gustiness: 5
output:
  - filename_prefix: state
    frequency: 1 day
    fields: [ps, T_mid, qv, horiz_winds]
restart:
  frequency: 5 days
