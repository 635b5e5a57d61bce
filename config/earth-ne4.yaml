# The physics of ne4 with deep convection and gravity waves, over the Earth's land, sea ice and
# seasons, from the aquaplanet's initial state.
case: earth-ne4
grid:
  ne: 4
  levels: 72
time:
  duration: 1 day
  ncpl: 24
initial:
  state: aquaplanet
  ground: earth
processes:
  - dynamics
  - surface
  - zm
  - group: mac_mic
    substep: 150 seconds
    processes: [tms, shoc, cld_fraction, spa, p3]
  - gravity_waves
  - rrtmgp
dynamics:
  fix_coupling_energy: true
surface:
  scheme: large-yeager
  sst_profile: echam
  sea_ice: true
  land: true
  land_model: earth
  # A canopy and litter; the soil is below it.
  land_heat_capacity: 5.0e4
  gustiness: 2 # convective gusts, which the resolved wind lacks
# The tuning, from a grid of ne16. docs/science/climate.md describes it.
zm:
  tau: 3000 # faster adjustment warms and dries the troposphere
  dmpdz: -0.0006 # a less dilute parcel convects sooner, and dries the lower troposphere
  c0_ocn: 0.004 # more rain from the updraft leaves less anvil cloud
  c0_lnd: 0.0033
  detrained_ice_radius: 20.0e-6 # larger crystals fall out sooner
  ke: 1.0e-6 # less evaporation of rain, for a drier troposphere
shoc:
  length_fac: 0.45 # the mixing length sets the low cloud, and so the energy balance
  # These two mix more in stable air, which thins the stratocumulus and warms the land in winter.
  coeff_kh: 0.12
  lambda_high: 0.015
  lambda_low: 0.0027 # less mixing elsewhere keeps cloud in the storm tracks
cld_fraction:
  ice_scheme: relative-humidity # ice does not fill a cell this wide
p3:
  # More drizzle thins the stratocumulus, and dries the lower troposphere.
  autoconversion_nc_exponent: 1.58
  accretion_prefactor: 97
  # These three keep supercooled liquid in the storm tracks, and make up for the thinner stratocumulus.
  cldliq_to_ice_collection_factor: 0.1
  deposition_nucleation_exponent: 0.28
  spa_ccn_to_nc_factor: 3900
gravity_waves:
  efficiency: 0.1 # the default is EAM's for a model without `tms`
  non_orographic: true # lets the Rayleigh friction be shallow; a deep layer weakens the stratospheric jets
  launch_flux: 2.5e-3 # ICON's value; the IFS's slows the southern polar night jet too much
output:
  - filename_prefix: state
    frequency: 6 hours
    fields: [ps, T_mid, qv, horiz_winds]
  # What `ferrel climate` needs. The levels are CMIP's plev19.
  - filename_prefix: climate
    averaging_type: average
    frequency: 1 month
    skip_missing_fields: true
    pressure_levels: [100000, 92500, 85000, 70000, 60000, 50000, 40000, 30000, 25000, 20000, 15000, 10000, 7000, 5000, 3000, 2000, 1000, 500, 100]
    fields: [precip_total_surf_mass_flux, ShortwaveCloudForcing, LongwaveCloudForcing, T_2m, SeaLevelPressure,
      SW_flux_dn_at_model_top, SW_flux_up_at_model_top, LW_flux_up_at_model_top, VapWaterPath, cldtot, surf_sens_flux,
      surface_upward_latent_heat_flux, z_mid_at_500hPa, T_mid, U, RelativeHumidity]
restart:
  frequency: 1 day
