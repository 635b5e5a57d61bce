&ctl_nl
se_ne = 2
se_tstep = 300
se_topology = "cube"
theta_hydrostatic_mode = .true.
nu = 7e15
/
