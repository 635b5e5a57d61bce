filename_prefix: state
averaging_type: instant
fields:
  physics_pg2:
    field_names: [T_mid, VapWaterPath, homme_T_mid_tend]
output_control:
  frequency: 1
  frequency_units: nsteps
