! A slab ocean that takes the place of ferrel's own surface, and a check that no heat is lost between the two.
!   gfortran $(pkg-config --variable=module ferrel) slab_ocean.f90 $(pkg-config --libs ferrel)
program slab_ocean
  use, intrinsic :: iso_c_binding, only: c_double, c_int64_t
  use ferrel
  implicit none

  integer, parameter :: dp = c_double
  real(dp), parameter :: gravity = 9.80616_dp, air_heat = 1004.64_dp, latent_heat = 2.501e6_dp, stefan = 5.670374419e-8_dp
  ! Of 10 m of water, J/m2/K; and the bulk coefficient of wind, heat and vapour.
  real(dp), parameter :: capacity = 4.1e7_dp, exchange = 1.2e-3_dp

  type(ferrel_model) :: model
  integer(c_int64_t) :: lengths(3), steps, step
  real(dp) :: seconds, lost, gained
  real(dp), allocatable :: area(:), start(:), sea(:), flow(:), sensible(:), evaporation(:), stress(:, :)

  ! The column checks prove that SHOC gives the air just the fluxes that it is given.
  call check(ferrel_model_create('ne4', model, changes=[character(60) :: &
    'surface.scheme=host', 'grid={ne: 2, levels: 30}', 'time.duration=6 hours', &
    'shoc.enable_column_conservation_checks=true', 'checks.column_energy_error.action=fail']))
  call check(ferrel_model_clock(model, steps=steps, step_seconds=seconds))
  call check(ferrel_model_shape(model, 'T_mid', lengths))
  allocate (stress(2, lengths(3)))
  area = got('area')
  area = area/sum(area)
  start = 273.15_dp + 27*max(0.0_dp, cos(got('lat')*acos(-1.0_dp)/120))**2
  sea = start
  lost = 0

  do step = 1, steps
    ! Fluxes are positive upward.
    flow = exchange*got('Sa_dens')*max(5.0_dp, hypot(got('Sa_u'), got('Sa_v')))
    sensible = flow*air_heat*(sea - got('Sa_ptem'))
    evaporation = flow*(0.622_dp*611.2_dp*exp(17.62_dp*(sea - 273.15_dp)/(sea - 30.03_dp))/got('ps') - got('Sa_shum'))
    stress(1, :) = -flow*got('Sa_u')
    stress(2, :) = -flow*got('Sa_v')
    call check(ferrel_model_set(model, 'surf_sens_flux', sensible))
    call check(ferrel_model_set(model, 'surf_evap', evaporation))
    call check(ferrel_model_set(model, 'surf_mom_flux', stress))
    call check(ferrel_model_set(model, 'surf_radiative_T', sea))
    call check(ferrel_model_set(model, 'surf_lw_flux_up', stefan*sea**4))

    call check(ferrel_model_step(model))

    sea = sea + seconds/capacity*(got('Faxa_swnet') + got('Faxa_lwdn') - edge('LW_flux_up', lengths(1) + 1) &
                                  - sensible - latent_heat*evaporation)
    lost = lost + sum(area*surface_loss())
  end do
  call check(ferrel_model_destroy(model))

  gained = capacity*sum(area*(sea - start))
  print '(a, es23.15, a, es23.15, a, es9.2)', 'the ocean gained', gained, ' J/m2, the air lost', lost, '; they differ by', &
    gained/lost - 1
  if (.not. abs(gained/lost - 1) < 1e-10_dp) error stop 'heat was lost'

contains

  subroutine check(status)
    integer, intent(in) :: status
    if (status /= FERREL_OK) error stop trim(ferrel_last_error())
  end subroutine

  function got(name) result(values)
    character(*), intent(in) :: name
    real(dp) :: values(lengths(3))
    call check(ferrel_model_get(model, name, values))
  end function

  function edge(name, level) result(values)
    character(*), intent(in) :: name
    integer(c_int64_t), intent(in) :: level
    real(dp) :: values(lengths(3)), flux(lengths(1) + 1, lengths(3))
    call check(ferrel_model_get(model, name, flux))
    values = flux(level, :)
  end function

  ! J/m2 in the last step, from the air's side: what came in at the top and did not warm it, less what rose into it.
  function surface_loss() result(loss)
    real(dp) :: loss(lengths(3)), heating(lengths(1), lengths(3))
    integer(c_int64_t), parameter :: top = 1
    call check(ferrel_model_get(model, 'rad_heating_pdel', heating))
    loss = edge('SW_flux_dn', top) - edge('SW_flux_up', top) + edge('LW_flux_dn', top) - edge('LW_flux_up', top)
    loss = seconds*(loss - air_heat/gravity*sum(heating, 1) - got('surf_sens_flux')) - latent_heat*got('surf_evap_mass')
  end function

end program
