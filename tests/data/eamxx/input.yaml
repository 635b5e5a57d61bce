%YAML 1.1
---
time_stepping:
  time_step: 1800
  number_of_steps: 2
  run_t0: 2021-10-12-45000
initial_conditions:
  filename: initial.nc
  surf_evap: 1e-5
  surf_sens_flux: 10.0
  surf_mom_flux: [0.0, 0.0]
eamxx:
  atm_procs_list: [homme, mac_mic]
  homme:
    moisture: moist
    compute_tendencies: [T_mid]
  mac_mic:
    atm_procs_list: [shoc, cld_fraction]
    number_of_subcycles: 6
    shoc:
      coeff_kh: 0.2
grids_manager:
  type: homme
  physics_grid_type: pg2
  dynamics_namelist_file_name: namelist.nl
  vertical_coordinate_filename: IC_FILE
driver_options:
  atm_log_level: info
scorpio:
  output_yaml_files: [output.yaml]
...
