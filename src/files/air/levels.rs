//! The vertical coordinate of an [`AirFile`].

use super::{AirFile, Dimension, Quantity};
use crate::Result;
use crate::constants::STANDARD_LAPSE_EXPONENT;
use crate::files::units::Unit;
use crate::files::{Expected, Gridded, MIDPOINTS, Reader, listed};

/// The names of a dimension of pressure levels, whose coordinate may state no unit.
const NAMES: [&str; 7] =
    ["level", "lev", "plev", "pressure_level", "isobaricinhpa", "pressure", "levels"];
/// Such a coordinate is in hPa if it stays below this, and otherwise in Pa.
const MAX_HECTOPASCALS: f64 = 1200.0;
/// Most of the ground lies below this pressure level, Pa.
const LOWLANDS: f64 = 90_000.0;

pub struct Vertical {
    pub dimension: Dimension,
    /// The levels' places in the file, from the top down.
    pub top_down: Vec<usize>,
    /// From the top down, `A` (Pa) and `B` of the pressure `A + B ps`. None if a variable holds it.
    coefficients: Option<Vec<[f64; 2]>>,
}

/// Those of hybrid levels, in the file's order.
fn hybrid(file: &Reader, dimension: &Dimension) -> Result<Option<Vec<[f64; 2]>>> {
    // CDO gives them a dimension of their own.
    let is_along = |name: &&str| {
        let shape = file.find(name).and_then(|it| file.shape(&it).ok()).unwrap_or_default();
        shape.contains(dimension)
            || (dimension.0.starts_with("lev") && shape == [("nhym".into(), dimension.1)])
    };
    if !MIDPOINTS.iter().all(is_along) {
        return Ok(None);
    }
    let ([a, b], reference) = (file.stored_coefficients(MIDPOINTS)?, file.reference_pressure()?);
    Ok(Some(a.into_iter().zip(b).map(|(a, b)| [a * reference, b]).take(dimension.1).collect()))
}

/// Those of pressure levels, in the file's order.
fn isobaric(file: &Reader, dimension: &Dimension) -> Result<Option<Vec<[f64; 2]>>> {
    let has_name = NAMES.contains(&&*dimension.0.to_lowercase());
    for name in file.variables_along(&dimension.0) {
        let units = file.units(&name);
        let is_pressure = Unit::parse(&units).is_some_and(Unit::is_pressure);
        let is_unstated = has_name && name == dimension.0 && units.trim().is_empty();
        // The nominal pressures of hybrid levels are no pressure levels.
        let is_nominal =
            ["formula_terms", "formula"].iter().any(|it| file.attribute(Some(&name), it).is_some());
        if is_nominal || !(is_pressure || is_unstated) {
            continue;
        }
        let values = file.gridded(&name, Expected::unit("Pa"))?.whole()?;
        let are_numbers = values.windows(2).all(|it| (it[1] - it[0]).abs() == 1.0);
        if is_pressure || !are_numbers {
            let scale = if is_unstated && values.iter().all(|&it| it < MAX_HECTOPASCALS) {
                100.0
            } else {
                1.0
            };
            return Ok(Some(values.into_iter().map(|it| [scale * it, 0.0]).collect()));
        }
    }
    Ok(None)
}

impl Vertical {
    /// Among these dimensions of a variable.
    pub fn find(variable: &Gridded, candidates: &[Dimension]) -> Result<Self> {
        let file = variable.file;
        for dimension in candidates.iter().filter(|it| it.1 > 1) {
            let is_along = |it: &(String, _)| {
                file.shape(&it.0).is_ok_and(|it| it.len() > 1 && it.contains(dimension))
            };
            let has_field = NAMES.contains(&&*dimension.0.to_lowercase())
                && Quantity::Pressure.variables(file).iter().any(is_along);
            if has_field {
                let mut top_down: Vec<_> = (0..dimension.1).collect();
                if file.is_bottom_up(&dimension.0)? == Some(true) {
                    top_down.reverse();
                }
                return Ok(Self { dimension: dimension.clone(), top_down, coefficients: None });
            }
            let stored = hybrid(file, dimension)?
                .map_or_else(|| isobaric(file, dimension), |it| Ok(Some(it)))?;
            let Some(stored) = stored else { continue };
            let nominal = |level: &usize| stored[*level][0] + 1e5 * stored[*level][1];
            let mut top_down: Vec<_> = (0..dimension.1).collect();
            top_down.sort_by(|a, b| nominal(a).total_cmp(&nominal(b)));
            let [top, bottom] = [0, dimension.1 - 1].map(|it| nominal(&top_down[it]));
            if top <= 0.0
                || bottom > 120_000.0
                || top_down.windows(2).any(|it| nominal(&it[0]) == nominal(&it[1]))
            {
                return Err(file.error(format!(
                    "the levels along `{}` run from {top} to {bottom} Pa. They must differ, and lie \
                     above 0 and up to 120000 Pa. Check their values and `units`",
                    dimension.0
                )));
            }
            let coefficients = Some(top_down.iter().map(|&it| stored[it]).collect());
            return Ok(Self { dimension: dimension.clone(), top_down, coefficients });
        }
        Err(variable.error(format!(
            "has the shape ({}), with no levels of known pressure. Give it on two or more pressure \
             levels, whose coordinate has the unit hPa or Pa, or on hybrid levels with `hyam` and `hybm`",
            listed(&variable.shape)
        )))
    }

    /// The lowest pressure level above most of the ground, counted from the top.
    pub fn above_lowlands(&self) -> Option<usize> {
        let levels = self.coefficients.as_ref().filter(|it| it.iter().all(|it| it[1] == 0.0))?;
        levels.iter().rposition(|it| it[0] <= LOWLANDS)
    }

    /// Extrapolates a column downward, from two levels or more. False if other values are missing.
    pub fn fill_below_ground(&self, quantity: Quantity, column: &mut [f64]) -> bool {
        let known = column.iter().take_while(|it| it.is_finite()).count();
        if known == column.len() {
            return true;
        }
        let is_below_ground = |it: &&Vec<[f64; 2]>| {
            known > 1 && it[known][0] > 30_000.0 && column[known..].iter().all(|it| it.is_nan())
        };
        let Some(levels) = self.coefficients.as_ref().filter(is_below_ground) else { return false };
        let ([above, lowest], base) =
            ([column[known - 2], column[known - 1]], levels[known - 1][0]);
        for (value, [pressure, _]) in column.iter_mut().zip(levels).skip(known) {
            *value = match quantity {
                Quantity::Temperature => {
                    lowest * libm::pow(pressure / base, STANDARD_LAPSE_EXPONENT)
                }
                Quantity::Geopotential => {
                    lowest
                        + (lowest - above) * libm::log(pressure / base)
                            / libm::log(base / levels[known - 2][0])
                }
                _ => lowest,
            };
        }
        true
    }
}

impl AirFile {
    /// From the top down, `A` (Pa) and `B` of the levels' pressure `A + B ps`. None if the file has
    /// [`Quantity::Pressure`] instead.
    pub fn coefficients(&self) -> Option<&[[f64; 2]]> {
        self.vertical.coefficients.as_deref()
    }
}
