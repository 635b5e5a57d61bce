//! The fast Hartley transform (Bracewell 1984), `H(m) = sum_j x(j) cas(2 pi j m / n)` with
//! `cas = cos + sin`. It is real, is its own inverse up to a factor of `n`, and diagonalizes the
//! periodic second difference. Each stage is a sparse matrix between the cells of a CRM.

use super::subcycles::Subcycle;
use crate::Result;
use crate::compute::{Backend, Extent, Field, Kernel, LANES, Map, Plan, Real};
use crate::physics::crm::grid::Grid;
use arrayvec::ArrayVec;
use std::f64::consts::TAU;

/// The radix of each stage for this length, unless it has a prime factor above 7. A map has sixteen
/// entries for a cell: the first stage takes one for each part that it joins, and the others two.
pub fn radices(mut length: usize) -> Option<Vec<usize>> {
    let mut radices = Vec::new();
    while length > 1 {
        let most = if radices.is_empty() { LANES } else { LANES / 2 };
        let radix = (2..=most).rfind(|&it| ![11, 13].contains(&it) && length.is_multiple_of(it))?;
        radices.push(radix);
        length /= radix;
    }
    Some(radices)
}

/// The sources and weights of one output of a stage of decimation in time. The stage joins `radix`
/// transforms of length `part` into each of its own, and both kinds lie end to end.
fn terms(length: usize, [part, radix]: [usize; 2], place: usize) -> Vec<(usize, f64)> {
    let whole = part * radix;
    let (sequence, wave) = (place / whole, place % whole);
    let of_part = |r: usize| {
        let (first, angle) = (
            (sequence + r * length / whole) * part,
            TAU * (r * wave % whole) as f64 / whole as f64,
        );
        let (cos, sin) = (libm::cos(angle), libm::sin(angle));
        match part {
            1 => vec![(first, cos + sin)],
            _ => vec![(first + wave % part, cos), (first + (whole - wave) % part, sin)],
        }
    };
    (0..radix).flat_map(of_part).collect()
}

/// The transform along both horizontal axes.
pub struct Hartley {
    first: Option<FirstStage>,
    /// The sources and the weights of each other stage.
    stages: Vec<(Map, Field)>,
}

/// In the first stage along x, a row of `radix` outputs shares its sources, and all rows their weights.
#[derive(Clone)]
struct FirstStage {
    rows: Grid,
    sources: Map,
    /// For each output of a row.
    weights: Vec<Vec<f64>>,
}

impl FirstStage {
    fn new(plan: &mut Plan, grid: Grid, radix: usize) -> Self {
        let (rows, nx) = (grid.in_rows(plan, radix), grid.size[0]);
        let terms = |place| terms(nx, [1, radix], place);
        let sources = (0..grid.count()).step_by(radix).map(|cell| {
            let terms = terms(cell % nx);
            std::array::from_fn(|entry| cell / nx * nx + terms[entry % radix].0)
        });
        Self {
            rows,
            sources: plan.subcolumn_map([rows.cells, grid.cells], sources.collect()),
            weights: (0..radix).map(|wave| terms(wave).iter().map(|it| it.1).collect()).collect(),
        }
    }
}

impl Hartley {
    pub fn new(plan: &mut Plan, grid: Grid) -> Self {
        let (mut first, mut stages) = (None, Vec::new());
        for (axis, stride) in [(0, 1), (1, grid.size[0])] {
            let (length, mut part) = (grid.size[axis], 1);
            for radix in radices(length).unwrap_or_default() {
                if axis == 0 && part == 1 {
                    (first, part) = (Some(FirstStage::new(plan, grid, radix)), radix);
                    continue;
                }
                let (mut sources, mut weights) = (vec![[0; LANES]; grid.count()], Vec::new());
                for (cell, sources) in sources.iter_mut().enumerate() {
                    let place = cell / stride % length;
                    for (entry, (source, weight)) in
                        sources.iter_mut().zip(terms(length, [part, radix], place))
                    {
                        *entry = cell - place * stride + source * stride;
                        weights.push(weight);
                    }
                }
                let weights =
                    plan.subcolumn_table(grid.cells, weights.len() / grid.count(), weights);
                stages.push((plan.subcolumn_map([grid.cells; 2], sources), weights));
                part *= radix;
            }
        }
        Self { first, stages }
    }

    /// Transforms the first of two fields. They are swapped so that the first holds the result.
    pub fn plan(&self, plan: &mut Plan, subcycle: Subcycle, fields: &mut [Field; 2]) -> Result<()> {
        if let Some(stage) = self.first.clone() {
            fields.reverse();
            let (subcycle, to) =
                (Subcycle { grid: stage.rows, ..subcycle }, fields[0].on(stage.rows.cells));
            plan.launch(FirstButterfly { subcycle, stage, from: fields[1], to })?;
        }
        self.stages.iter().try_for_each(|&(sources, weights)| {
            fields.reverse();
            plan.launch(Butterfly { subcycle, sources, weights, from: fields[1], to: fields[0] })
        })
    }
}

struct FirstButterfly {
    subcycle: Subcycle,
    stage: FirstStage,
    from: Field,
    /// On the rows.
    to: Field,
}

impl Kernel for FirstButterfly {
    const NAME: &'static str = "crm_hartley_first";

    fn extent(&self) -> Extent {
        self.subcycle.extent()
    }

    fn run<B: Backend>(&self, at: B) {
        let FirstStage { rows, sources, weights } = &self.stage;
        self.subcycle.each_cell(at, |k| {
            let load = |entry| at.load_neighbour(self.from, (*sources, entry), k);
            let values: ArrayVec<_, LANES> = (0..weights.len()).map(load).collect();
            for (wave, weights) in weights.iter().enumerate() {
                let terms = values.iter().zip(weights);
                let sum =
                    terms.fold(Real::from(0.0), |sum, (value, &weight)| value.mul_add(weight, sum));
                at.store(self.to, k + (wave * rows.levels) as isize, sum);
            }
        });
    }
}

struct Butterfly {
    subcycle: Subcycle,
    sources: Map,
    weights: Field,
    from: Field,
    to: Field,
}

impl Kernel for Butterfly {
    const NAME: &'static str = "crm_hartley";

    fn extent(&self) -> Extent {
        // Waves `m` and `part - m` have the same sources, and the first parts are sixteen cells long.
        self.subcycle.extent().with_block(2, LANES).with_registers(40)
    }

    fn run<B: Backend>(&self, at: B) {
        self.subcycle.each_cell(at, |k| {
            let mut sum = Real::from(0.0);
            for entry in 0..self.weights.levels() {
                let value = at.load_neighbour(self.from, (self.sources, entry), k);
                sum = value.mul_add(at.load_scalar(self.weights, entry.into()), sum);
            }
            at.store(self.to, k, sum);
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stages_multiply_to_the_hartley_transform() {
        for length in [1, 4, 7, 16, 18, 45, 64, 98, 210, 512] {
            let given = Vec::from_iter((0..length).map(|j| (j * j * 37 % 101) as f64 - 50.0));
            let (mut values, mut part) = (given.clone(), 1);
            for radix in radices(length).unwrap() {
                let row = |place| terms(length, [part, radix], place);
                assert!(row(0).len() <= LANES);
                values = (0..length)
                    .map(|place| row(place).iter().map(|it| values[it.0] * it.1).sum())
                    .collect();
                part *= radix;
            }
            for (wave, found) in values.into_iter().enumerate() {
                let angle = |j: usize| TAU * (j * wave % length) as f64 / length as f64;
                let naive: f64 =
                    (0..length).map(|j| given[j] * (angle(j).cos() + angle(j).sin())).sum();
                assert!(
                    (found - naive).abs() < 1e-10,
                    "wave {wave} of {length}: {found}, not {naive}"
                );
            }
        }
        assert!([11, 13, 34, 88].into_iter().all(|it| radices(it).is_none()));
    }
}
