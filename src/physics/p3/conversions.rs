//! Converts the model's fields to P3's variables and back, as EAMxx's `p3_preamble` and
//! `p3_postamble` do. During the call, the tracers hold dry mixing ratios in place of wet ones.

use super::finish::MICRON;
use super::microphysics::Microphysics;
use crate::compute::{Backend, Extent, Field, Kernel};
use crate::physics::column::MoistAir;

/// Keeps in-cloud values finite where there is no cloud (`mincld`).
const MIN_CLOUD_FRACTION: f64 = 1e-4;

#[derive(Clone)]
pub struct Conversion {
    pub microphysics: Microphysics,
    pub moist: MoistAir,
}

impl Conversion {
    fn extent(&self) -> Extent {
        self.microphysics.tiling.levels(self.microphysics.levels)
    }
}

pub struct FromModel {
    pub conversion: Conversion,
    /// `cldfrac_tot`
    pub cloud_fraction: Field,
}

impl Kernel for FromModel {
    const NAME: &'static str = "p3_from_model";

    fn extent(&self) -> Extent {
        self.conversion.extent()
    }

    fn run<B: Backend>(&self, at: B) {
        let (Conversion { microphysics, moist }, k) = (&self.conversion, at.level());
        let Microphysics { options, fractions, previous, .. } = microphysics;
        let temperature = at.load(moist.temperature, k);
        at.store(microphysics.temperature, k, temperature);
        at.store(microphysics.layers.dz, k, moist.dz(at, k));

        // The first call has no previous state, so it sees no tendency from other processes.
        at.when(at.load(previous.temperature, k).equals(0.0), (), |()| {
            at.store(previous.temperature, k, temperature);
            at.store(previous.qv, k, at.load(moist.vapour, k));
        });
        let wet_to_dry = at.load(moist.dp, k) / at.load(microphysics.layers.dp, k);
        for field in microphysics.species.all().into_iter().chain([previous.qv]) {
            at.store(field, k, at.load(field, k) * wet_to_dry);
        }

        // The rain fraction assumes maximum overlap with the cloud in the layer above.
        let cloud = at.load(self.cloud_fraction, k).max(MIN_CLOUD_FRACTION);
        let above = (k - 1).clamp(0, microphysics.levels - 1);
        let rain = cloud.max(at.load(self.cloud_fraction, above));
        for (field, fraction, is_set_to_one) in [
            (fractions.liquid, cloud, options.set_cld_frac_l_to_one),
            (fractions.rain, rain, options.set_cld_frac_r_to_one),
            (fractions.ice, cloud, options.set_cld_frac_i_to_one),
        ] {
            at.store(field, k, if is_set_to_one { 1.0.into() } else { fraction });
        }
    }
}

pub struct ToModel(pub Conversion);

impl Kernel for ToModel {
    const NAME: &'static str = "p3_to_model";

    fn extent(&self) -> Extent {
        self.0.extent()
    }

    fn run<B: Backend>(&self, at: B) {
        let (Conversion { microphysics, moist }, k) = (&self.0, at.level());
        let Microphysics { previous, effective_radii, .. } = microphysics;
        let dry_mass_fraction = at.load(microphysics.layers.dp, k) / at.load(moist.dp, k);
        for field in microphysics.species.all() {
            at.store(field, k, at.load(field, k) * dry_mass_fraction);
        }
        // P3's latent heating is per kg of dry air, but it warms the whole moist mass.
        let before = at.load(moist.temperature, k);
        let warming = at.load(microphysics.temperature, k) - before;
        let temperature = warming.mul_add(dry_mass_fraction, before);
        at.store(moist.temperature, k, temperature);
        at.store(previous.temperature, k, temperature);
        at.store(previous.qv, k, at.load(moist.vapour, k));
        if let Some(radii) = effective_radii {
            for radius in [radii.cloud, radii.rain, radii.ice] {
                at.store(radius, k, at.load(radius, k) * (1.0 / MICRON));
            }
        }
    }
}
