# The resolved configuration of a ferrel run.
case: earth-ne4
grid:
  ne: 2
  levels: 6
  cubed_sphere_map: 2
  physics_grid: pg2
time:
  start: 0001-01-01 00:00:00
  calendar: noleap
  duration: 3 steps
  ncpl: 24
initial:
  state: aquaplanet
  regrid: false
  read_all_fields: false
  ground: earth
  constants: {}
  seed: 0
  perturbed_fields: []
  perturbation_limit: 0.001
  perturbation_random_seed: 0
  perturbation_minimum_pressure: 900.0
tracers:
- name: qv
- name: qc
- name: qr
- name: qi
- name: qm
- name: nc
- name: nr
- name: ni
- name: bm
- name: tke
processes:
- dynamics
- surface
- group: mac_mic
  enabled: true
  number_of_subcycles: 24
  processes:
  - tms
  - shoc
  - cld_fraction
  - spa
  - p3
- rrtmgp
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
  fix_coupling_energy: true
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
  scheme: large-yeager
  exchange_coefficient: 0.0011
  gustiness: 0.0
  sst_offset: 0.0
  sst_profile: earth
  land: true
  land_heat_capacity: 300000.0
  land_albedo: 0.2
  land_roughness: 0.1
  bucket_capacity: 150.0
tms:
  enabled: true
shoc:
  enabled: true
  lambda_low: 0.001
  lambda_high: 0.08
  lambda_slope: 2.65
  lambda_thresh: 0.02
  thl2tune: 1.0
  qw2tune: 1.0
  qwthl2tune: 1.0
  w2tune: 1.0
  length_fac: 0.5
  c_diag_3rd_mom: 7.0
  coeff_kh: 0.1
  coeff_km: 0.1
  apply_tms: true
  extra_shoc_diags: false
cld_fraction:
  enabled: true
  ice_cloud_threshold: 1e-12
  ice_cloud_for_analysis_threshold: 0.00001
spa:
  enabled: true
p3:
  enabled: true
  do_predict_nc: true
  do_prescribed_ccn: true
  do_ice_production: true
  spa_ccn_to_nc_factor: 2000.0
  spa_ccn_to_nc_exponent: 0.55
  autoconversion_prefactor: 1350.0
  autoconversion_qc_exponent: 2.47
  autoconversion_nc_exponent: 1.79
  autoconversion_radius: 0.000025
  accretion_prefactor: 67.0
  accretion_qc_exponent: 1.15
  accretion_qr_exponent: 1.15
  rain_selfcollection_prefactor: 5.78
  rain_selfcollection_breakup_diameter: 0.00028
  constant_mu_rain: 1.0
  cldliq_to_ice_collection_factor: 0.5
  rain_to_ice_collection_factor: 1.0
  min_rime_rho: 50.0
  max_rime_rho: 900.0
  immersion_freezing_exponent: 0.65
  deposition_nucleation_exponent: 0.304
  ice_sedimentation_factor: 1.0
  max_total_ni: 740000.0
  set_cld_frac_l_to_one: false
  set_cld_frac_r_to_one: false
  set_cld_frac_i_to_one: false
  extra_p3_diags: false
rrtmgp:
  enabled: true
  rad_frequency: 1 step
  active_gases:
  - h2o
  - co2
  - o3
  - n2o
  - co
  - ch4
  - o2
  - n2
  co2vmr: 0.000388717
  n2ovmr: 3.23141e-7
  ch4vmr: 1.807851e-6
  covmr: 1e-7
  n2vmr: 0.7906
  orbital_year: 2010
  do_aerosol_rad: true
  do_subcol_sampling: true
  double_ice_radius: true
  subcolumn_seed: 0
  column_chunk_size: 32768
checks: {}
log:
  hashes: step
compute:
  graphs: true
  avx512: true
  synchronize: false
  poison: false
  timeout: 600 seconds
output:
- filename_prefix: state
  averaging_type: instant
  frequency: 1 step
  floating_point_precision: single
  fields:
  - ps
  file_max_storage_type: num_snapshots
  skip_t0_output: false
  fill_threshold: 0.01
  compression: 0
restart:
  frequency: 1 day
  keep: 2
