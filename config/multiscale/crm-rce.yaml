# Radiative-convective equilibrium over a sea at 300 K in a cloud-resolving model alone, with RCEMIP's settings
# (Wing et al. 2018). The column only holds the CRM's means. Equilibrium takes some 40 days.
case: crm-rce
grid:
  physics_grid: column
  ne: 30
  levels: 60
  multiscale_levels: true
time:
  duration: 1 day
  ncpl: 72
initial:
  sounding:
    # RCEMIP's analytic sounding.
    ps: 101480
    thetal: [[0, 298.74], [1000, 302.60], [2000, 306.45], [3000, 310.30], [4000, 314.15], [5000, 318.01],
             [6000, 321.91], [7000, 325.88], [8000, 329.95], [9000, 334.13], [10000, 338.45], [11000, 342.94],
             [12000, 347.61], [13000, 352.48], [14000, 357.58], [15000, 362.91], [16000, 380.78], [18000, 419.20],
             [20000, 461.50], [22000, 508.06], [24000, 559.33], [26000, 615.77], [28000, 677.90], [30000, 746.30],
             [32000, 821.60], [34000, 904.50], [36000, 995.77], [38000, 1096.24], [40000, 1206.85], [42000, 1328.63],
             [50000, 1951.61], [60000, 3155.89], [70000, 5103.31]]
    qw: [[0, 1.865e-02], [500, 1.639e-02], [1000, 1.427e-02], [1500, 1.232e-02], [2000, 1.054e-02], [2500, 8.933e-03],
         [3000, 7.507e-03], [3500, 6.253e-03], [4000, 5.162e-03], [5000, 3.426e-03], [6000, 2.194e-03],
         [7000, 1.356e-03], [8000, 8.090e-04], [9000, 4.657e-04], [10000, 2.587e-04], [11000, 1.387e-04],
         [12000, 7.178e-05], [13000, 3.584e-05], [14000, 1.727e-05], [15000, 8.033e-06], [16000, 1.000e-14]]
    # RCEMIP's ozone, 3.6478 p^0.83209 exp(-p / 11.3515) ppmv with p in hPa, at the pressures of that sounding.
    o3: [[14000, 0], [15000, 2.11e-09], [16000, 1.09e-08], [16500, 2.22e-08], [17000, 4.27e-08], [17500, 7.72e-08],
         [18000, 1.33e-07], [19000, 3.38e-07], [20000, 7.29e-07], [21000, 1.37e-06], [22000, 2.28e-06],
         [24000, 4.74e-06], [26000, 7.39e-06], [28000, 9.36e-06], [30000, 1.02e-05], [32000, 1.01e-05],
         [34000, 9.19e-06], [36000, 7.95e-06], [38000, 6.61e-06], [40000, 5.35e-06], [43000, 3.76e-06],
         [46000, 2.58e-06], [50000, 1.52e-06], [54000, 8.81e-07], [58000, 5.07e-07], [64000, 2.20e-07]]
processes: [surface, spa, crm, rrtmgp]
surface:
  scheme: large-yeager
  sst: 300
  gustiness: 3 # for the eddies' winds, which the column's mean wind leaves out
crm:
  # Three dimensions and weak hyperviscosity bring the cold point into RCEMIP's range.
  nx: 8
  ny: 8
  dx: 4000
  hyperviscosity_time: 3600
  time_step: 20
  max_subcycles: 6
  variance_transport: false
rrtmgp:
  rad_frequency: 20 minutes
  fixed_total_solar_irradiance: 551.58
  fixed_solar_zenith_angle: 0.742561 # the cosine of 42.05 degrees
  co2vmr: 348.0e-6
  ch4vmr: 1650.0e-9
  n2ovmr: 306.0e-9
  do_aerosol_rad: false
output:
  - filename_prefix: cells
    frequency: 1 day
    skip_t0_output: true
    fields: [crm_T_mid, crm_qv, crm_qc, crm_qr, crm_qi, crm_u, crm_w, z_mid]
  - filename_prefix: means
    averaging_type: average
    frequency: 1 day
    fields: [z_mid, T_mid, RelativeHumidity, cldfrac_tot, VapWaterPath, precip_total_surf_mass_flux, surf_evap,
      crm_subcycles, crm_energy_correction, crm_water_correction]
restart:
  frequency: 5 days
