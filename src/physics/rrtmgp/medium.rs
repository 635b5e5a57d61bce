//! Gas, aerosol and cloud together in one band: what the solvers see.

use super::gas_optics::GasOptics;
use super::longwave::{Emitter, Radiances};
use super::shortwave::{Depths, Scatterer};
use super::subcolumns::Subcolumns;
use super::tables::{Particles, between};
use super::transfer::Point;
use crate::compute::{Backend, Carry, Field, Index, Real, apart};
use crate::physics::spa::Source;

/// One phase of cloud water, where there is cloud.
#[derive(Clone, Copy)]
pub struct Condensate {
    /// g/m2
    pub path: Field,
    /// Microns.
    pub radius: Field,
    /// The size in the tables, for each micron of radius.
    pub scale: f64,
}

/// The aerosol in one band.
pub struct Haze {
    /// Its optical depth; in the shortwave also its albedo and its asymmetry.
    pub optics: Vec<Source>,
    /// Scratch for its three [`Depths`].
    pub depths: Field,
}

impl Haze {
    /// Within the bounds that `spa` repairs to.
    #[inline(always)]
    fn optics<B: Backend>(&self, at: B, n: usize, k: Index<B>) -> Real<B> {
        self.optics[n].value(at, k).clamp(0.0, if n == 0 { f64::MAX } else { 1.0 })
    }
}

/// Delta scaling (Joseph et al. 1976): the part g^2 of scattered light goes straight on.
#[inline(always)]
fn store_scaled<B: Backend>(at: B, field: Field, k: Index<B>, depths: Depths<B>) {
    let Depths { total, scattering, forward } = depths;
    let peak = scattering.above(0.0).select(forward.squared() / scattering, 0.0);
    for (n, depth) in [total, scattering, forward].into_iter().enumerate() {
        at.store(field.member(n), k, depth - peak);
    }
}

pub struct Medium {
    pub gas: GasOptics,
    /// Liquid, and ice.
    pub condensates: [Option<Condensate>; 2],
    /// Scratch for the three [`Depths`] of the band's cloud.
    pub cloud: Field,
    pub subcolumns: Option<Subcolumns>,
    pub haze: Option<Haze>,
}

impl Medium {
    /// One of the [`Depths`] of the aerosol, and of the point's cloud.
    #[inline(always)]
    fn particles<B: Backend>(&self, at: B, point: Point<B>, n: usize, k: Index<B>) -> Real<B> {
        let mut depth = at.load(self.cloud.member(n), k);
        if self.subcolumns.is_some() {
            depth = depth * Subcolumns::presence(at, point, k);
        }
        if let Some(haze) = &self.haze {
            depth = depth + at.load(haze.depths.member(n), k);
        }
        depth
    }

    #[inline(always)]
    fn cloud_depths<B: Backend>(&self, at: B, k: Index<B>) -> Depths<B> {
        let mut sum = Depths::zero();
        for (condensate, Particles { size, start }) in
            self.condensates.iter().zip(self.gas.band.particles)
        {
            let Some(Condensate { path, radius, scale }) = *condensate else { continue };
            let (node, part) = size.locate(size.clamp(scale * at.load(radius, k)));
            let pairs =
                at.look_up(self.gas.table, node + start as f64, [0, size.count, 2 * size.count]);
            let [extinction, albedo, asymmetry] =
                [between(pairs[0], part), between(pairs[1], part), between(pairs[2], part)];
            let total = extinction * at.load(path, k);
            let scattering = total * albedo;
            sum = sum
                .zip(Depths { total, scattering, forward: scattering * asymmetry }, &mut |a, b| {
                    a + b
                });
        }
        sum
    }
}

impl Emitter for Medium {
    fn points(&self) -> usize {
        self.gas.band.points
    }

    #[inline(always)]
    fn prepare<B: Backend>(&self, at: B, Radiances { layers, edges, surface }: Radiances) {
        let gas @ GasOptics { air, .. } = &self.gas;
        let radiance =
            |field, k| apart!(gas.radiance(at, gas.band.axes.temperature.clamp(at.load(field, k))));
        at.each_level(0..layers.levels(), |k| {
            apart!({
                gas.locate(at, k);
                // Longwave clouds only absorb.
                let cloud = self.cloud_depths(at, k);
                at.store(self.cloud.member(0), k, cloud.total - cloud.scattering);
                if let Some(haze) = &self.haze {
                    at.store(haze.depths.member(0), k, haze.optics(at, 0, k));
                }
                at.store(layers, k, radiance(air.temperature, k));
            })
        });
        at.each_level(0..edges.levels(), |k| at.store(edges, k, radiance(air.edge_temperature, k)));
        at.store(surface, 0, gas.radiance(at, at.load(air.surface_temperature, 0)));
    }

    #[inline(always)]
    fn begin_point<B: Backend>(&self, at: B, point: Point<B>) {
        self.subcolumns.inspect(|it| apart!(it.draw(at, point)));
    }

    #[inline(always)]
    fn depth<B: Backend>(&self, at: B, point: Point<B>, k: Index<B>) -> Real<B> {
        self.gas.absorption(at, point.number, k) + self.particles(at, point, 0, k)
    }

    #[inline(always)]
    fn planck_fraction<B: Backend>(&self, at: B, point: Real<B>, k: Index<B>) -> Real<B> {
        self.gas.planck_fraction(at, point, k)
    }
}

impl Scatterer for Medium {
    fn points(&self) -> usize {
        self.gas.band.points
    }

    fn visible_part(&self) -> f64 {
        /// 0.7 microns, in 1/cm. A band that lies across it counts half.
        const RED_EDGE: f64 = 14286.0;
        0.5 * self.gas.band.wavenumbers.iter().filter(|&&limit| limit > RED_EDGE).count() as f64
    }

    #[inline(always)]
    fn prepare<B: Backend>(&self, at: B) {
        at.each_level(0..self.cloud.levels(), |k| {
            apart!({
                self.gas.locate(at, k);
                store_scaled(at, self.cloud, k, self.cloud_depths(at, k));
                if let Some(haze) = &self.haze {
                    let [total, albedo, asymmetry] =
                        [0, 1, 2].map(|n| apart!(haze.optics(at, n, k)));
                    let scattering = total * albedo;
                    store_scaled(
                        at,
                        haze.depths,
                        k,
                        Depths { total, scattering, forward: scattering * asymmetry },
                    );
                }
            })
        });
    }

    #[inline(always)]
    fn sunlight_share<B: Backend>(&self, at: B, point: Real<B>) -> Real<B> {
        at.look_up(self.gas.table, point + self.gas.band.source as f64, [0])[0][0]
    }

    #[inline(always)]
    fn begin_point<B: Backend>(&self, at: B, point: Point<B>) {
        Emitter::begin_point(self, at, point);
    }

    #[inline(always)]
    fn depths<B: Backend>(&self, at: B, point: Point<B>, k: Index<B>) -> Depths<B> {
        let rayleigh = self.gas.scattering(at, point.number, k);
        Depths {
            total: self.gas.absorption(at, point.number, k)
                + rayleigh
                + self.particles(at, point, 0, k),
            scattering: rayleigh + self.particles(at, point, 1, k),
            forward: self.particles(at, point, 2, k),
        }
    }
}
