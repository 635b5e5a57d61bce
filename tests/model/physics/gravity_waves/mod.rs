//! Gravity-wave drag.

mod non_orographic;
mod orographic;

use crate::physics::columns::*;

/// Dry air between these interface pressures. `winds` has the zonal components first.
fn dry_column(interfaces: Vec<f64>, temperatures: Vec<f64>, winds: Vec<f64>) -> Column {
    let zeros = vec![0.0; temperatures.len()];
    let mut air = column([
        ("T_mid", temperatures),
        ("p_mid", midpoints(&interfaces)),
        ("pseudo_density", interfaces.windows(2).map(|it| it[1] - it[0]).collect()),
        ("p_int", interfaces),
        ("horiz_winds", winds),
    ]);
    air.extend(TRACERS.map(|name| (name.into(), zeros.clone())));
    air
}
