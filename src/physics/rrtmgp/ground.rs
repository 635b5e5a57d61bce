//! The sunlight that reaches the ground, in the parts that a coupler passes on.

use super::transfer::Answers;
use crate::compute::{Backend, Extent, Field, Kernel, Tiling};
use crate::physics::fields::at_surface;
use crate::process::{FieldSpec, Role};

pub const PARTS: [FieldSpec; 4] = [
    at_surface("sfc_flux_dir_vis", "W/m2", "visible beam at the surface").role(Role::Requested),
    at_surface("sfc_flux_dir_nir", "W/m2", "near-infrared beam at the surface")
        .role(Role::Requested),
    at_surface("sfc_flux_dif_vis", "W/m2", "diffuse visible light at the surface")
        .role(Role::Requested),
    at_surface("sfc_flux_dif_nir", "W/m2", "diffuse near-infrared light at the surface")
        .role(Role::Requested),
];

/// Shares out what the last band added to the fluxes.
pub struct SplitSunlight {
    pub tiling: Tiling,
    pub visible_part: f64,
    pub fluxes: Answers,
    pub parts: [Field; 4],
}

impl Kernel for SplitSunlight {
    const NAME: &'static str = "split_sunlight";

    fn extent(&self) -> Extent {
        self.tiling.levels(1)
    }

    fn run<B: Backend>(&self, at: B) {
        let (ground, k) = (self.fluxes.beam.levels() - 1, at.level());
        let beam = at.load(self.fluxes.beam, ground);
        let totals = [beam, at.load(self.fluxes.shortwave_down, ground) - beam];
        for (&[visible, infrared], total) in self.parts.as_chunks().0.iter().zip(totals) {
            let added = (total - at.load(visible, k) - at.load(infrared, k)).max(0.0);
            at.store(visible, k, added.mul_add(self.visible_part, at.load(visible, k)));
            at.store(infrared, k, added.mul_add(1.0 - self.visible_part, at.load(infrared, k)));
        }
    }
}
