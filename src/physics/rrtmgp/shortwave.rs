//! Sunlight in one band: two streams in each layer, joined by adding.

use super::transfer::{Fluxes, Point, Sun, accumulate, each_point};
use crate::compute::{Backend, Extent, Field, Index, Kernel, Real, Tiling, apart, carry};

/// The least square of the eigenvalue, which is zero where nothing absorbs.
const LEAST_SQUARE: f64 = 1e4 * f64::EPSILON;
const LOWEST_SUN: f64 = 1.490_116_119_384_765_6e-8;

carry! {
    /// Optical depths, which add up over what a layer holds.
    pub struct Depths {
        total,
        scattering,
        /// `scattering` times the asymmetry.
        forward,
    }
}

pub trait Scatterer: Send + Sync + 'static {
    fn points(&self) -> usize;
    /// The weight of the visible albedo, against the near-infrared.
    fn visible_part(&self) -> f64;
    /// Does what the points share.
    fn prepare<B: Backend>(&self, at: B);
    fn sunlight_share<B: Backend>(&self, at: B, point: Real<B>) -> Real<B>;
    /// Comes before a point's depths.
    fn begin_point<B: Backend>(&self, _at: B, _point: Point<B>) {}
    fn depths<B: Backend>(&self, at: B, point: Point<B>, k: Index<B>) -> Depths<B>;
}

/// What one layer does to light.
struct Response<T> {
    /// Of diffuse light.
    reflected: T,
    passed: T,
    /// Of the beam: scattered up, scattered down, and left alone.
    up: T,
    down: T,
    beam: T,
}

/// Meador and Weaver (1980), equations 14, 15, 25 and 26, with the coefficients of the practical
/// improved flux method (Zdunkowski et al. 1980). `mu` is the cosine of the zenith angle.
#[inline(always)]
fn respond<B: Backend>(
    Depths { total, scattering, forward }: Depths<B>,
    mu: Real<B>,
) -> Response<Real<B>> {
    let omega = total.above(0.0).select(scattering / total, 0.0);
    let g = scattering.above(0.0).select(forward / scattering, 0.0);
    let gamma1 = 2.0 - 0.25 * omega * (5.0 + 3.0 * g);
    let gamma2 = 0.75 * omega * (1.0 - g);
    let gamma3 = 0.5 - 0.75 * mu * g;
    let gamma4 = 1.0 - gamma3;
    let (alpha1, alpha2) = (gamma1 * gamma4 + gamma2 * gamma3, gamma1 * gamma3 + gamma2 * gamma4);
    let k = ((gamma1 - gamma2) * (gamma1 + gamma2)).max(LEAST_SQUARE).sqrt();

    let (decay, beam) = ((-k * total).exp(), (-total / mu).exp());
    let twice = decay.squared();
    let scale = 1.0 / (k * (1.0 + twice) + gamma1 * (1.0 - twice));
    let (less, more) = (1.0 - k * mu, 1.0 + k * mu);
    let resonance = less * more;
    let beam_scale =
        omega * scale / resonance.abs().below(f64::EPSILON).select(f64::EPSILON, resonance);
    let up = less * (alpha2 + k * gamma3)
        - more * (alpha2 - k * gamma3) * twice
        - 2.0 * k * (gamma3 - alpha2 * mu) * decay * beam;
    let down = 2.0 * k * (gamma4 + alpha1 * mu) * decay
        - (more * (alpha1 + k * gamma4) - less * (alpha1 - k * gamma4) * twice) * beam;
    // Near resonance these could pass what the beam loses.
    let up = (beam_scale * up).clamp(0.0, 1.0 - beam);
    let down = (beam_scale * down).clamp(0.0, 1.0 - beam - up);
    Response {
        reflected: scale * gamma2 * (1.0 - twice),
        passed: scale * 2.0 * k * decay,
        up,
        down,
        beam,
    }
}

/// Adds a band to the fluxes.
pub struct Shortwave<S> {
    pub tiling: Tiling,
    pub medium: S,
    pub sun: Sun,
    /// `down` includes the beam.
    pub fluxes: Fluxes,
    pub beam: Field,
}

impl<S: Scatterer> Shortwave<S> {
    #[inline(always)]
    fn albedo<B: Backend>(&self, at: B, visible: Field, infrared: Field) -> Real<B> {
        let part = self.medium.visible_part();
        part * at.load(visible, 0) + (1.0 - part) * at.load(infrared, 0)
    }

    /// Adding (Shonk and Hogan 2008, equations 9 to 13), in the arrays of the layers' responses.
    #[inline(always)]
    fn add<B: Backend>(&self, at: B, layers: &Response<Field>, incoming: Real<B>) {
        let (&Response { reflected, passed, up, down, beam }, sun) = (layers, &self.sun);
        let levels = beam.levels();
        let arriving = at.downward(0..levels, incoming, |k, entering| {
            for part in [up, down, beam] {
                at.store(part, k, entering * at.load(part, k));
            }
            at.load(beam, k)
        });

        carry!(struct Beneath { albedo, source });
        let ground = Beneath {
            albedo: self.albedo(at, sun.diffuse_visible, sun.diffuse_infrared),
            source: self.albedo(at, sun.direct_visible, sun.direct_infrared) * arriving,
        };
        // Each layer is left with what lies beneath it, and with the terms of the next sweep.
        let planet = at.upward(0..levels, ground, |k, Beneath { albedo, source }| {
            let [reflects, passes, rises, falls] =
                [at.load(reflected, k), at.load(passed, k), at.load(up, k), at.load(down, k)];
            let echoes = 1.0 / (1.0 - reflects * albedo);
            at.store(passed, k, passes * echoes);
            at.store(down, k, reflects.mul_add(source, falls) * echoes);
            at.store(reflected, k, albedo);
            at.store(up, k, source);
            Beneath {
                albedo: reflects + passes * echoes * passes * albedo,
                source: rises + passes * echoes * albedo.mul_add(falls, source),
            }
        });
        at.downward(0..levels, Real::from(0.0), |k, entering| {
            let leaving = at.load(passed, k).mul_add(entering, at.load(down, k));
            at.store(down, k, leaving);
            leaving
        });

        let record = |edge: Index<B>, rising: Real<B>, diffuse: Real<B>, direct: Real<B>| {
            apart!({
                accumulate(at, self.fluxes.up, edge, rising);
                accumulate(at, self.fluxes.down, edge, diffuse + direct);
                accumulate(at, self.beam, edge, direct);
            })
        };
        record(0.into(), planet.source, 0.0.into(), incoming);
        at.each_level(0..levels, |k| {
            let diffuse = at.load(down, k);
            record(
                k + 1,
                diffuse.mul_add(at.load(reflected, k), at.load(up, k)),
                diffuse,
                at.load(beam, k),
            );
        });
    }
}

impl<S: Scatterer> Kernel for Shortwave<S> {
    const NAME: &'static str = "rrtmgp_shortwave";
    const IS_WIDE: bool = true;

    fn extent(&self) -> Extent {
        self.tiling.columns()
    }

    #[inline(always)]
    fn run<B: Backend>(&self, at: B) {
        let (medium, levels) = (&self.medium, self.beam.levels() - 1);
        let arrays =
            ["reflected", "passed", "up", "down", "beam"].map(|name| at.array(name, levels));
        let [reflected, passed, up, down, beam] = arrays;
        at.each_level(0..levels, |k| {
            arrays.iter().for_each(|&array| at.store(array, k, 0.0.into()))
        });
        medium.prepare(at);

        // At night there is no point left to do.
        let first = at.load(self.sun.cosine, 0).at_most(0.0).select(medium.points() as f64, 0.0);
        each_point(at, (first, medium.points()), [up, down, beam], |point| {
            medium.begin_point(at, point);
            at.each_level(0..levels, |k| {
                apart!({
                    let cosine = at.load(self.sun.cosine, 0).max(LOWEST_SUN);
                    let layer = respond(medium.depths(at, point, k), cosine);
                    at.store(reflected, k, layer.reflected);
                    at.store(passed, k, layer.passed);
                    at.store(up, k, layer.up);
                    at.store(down, k, layer.down);
                    at.store(beam, k, layer.beam);
                })
            });
            let sunlight = at.load(self.sun.irradiance, 0) * at.load(self.sun.cosine, 0);
            let incoming = sunlight * medium.sunlight_share(at, point.number);
            self.add(at, &Response { reflected, passed, up, down, beam }, incoming);
        });
    }
}
