//! `cld_fraction`: a layer with any ice is overcast, and the total is the larger of the ice's
//! fraction and the liquid's.

use super::fields::{CLDFRAC_LIQ, CLDFRAC_TOT, QI, fraction};
use super::{Scheme, scheme_options};
use crate::Result;
use crate::compute::{Backend, Extent, Field, Kernel, Plan};
use crate::process::{Call, Declaration, FieldSpec, Process};

const CLDFRAC_ICE: FieldSpec = fraction("cldfrac_ice", "fraction of ice cloud");
const ICE_FOR_ANALYSIS: FieldSpec =
    fraction("cldfrac_ice_for_analysis", "fraction of ice cloud that is thick enough to see");
const TOTAL_FOR_ANALYSIS: FieldSpec =
    fraction("cldfrac_tot_for_analysis", "fraction of liquid cloud or of such ice cloud");

scheme_options! {
    /// The options of `cld_fraction`.
    pub struct CldFraction {
        /// `false` leaves these fractions at zero.
        enabled: bool = true;
        /// More ice than this fills the layer, kg/kg.
        ice_cloud_threshold: f64 = 1e-12, 0.0..=1.0;
        /// The same for the fractions that are only written out.
        ice_cloud_for_analysis_threshold: f64 = 1e-5, 0.0..=1.0;
    }
}

impl Scheme for CldFraction {}

impl Process for CldFraction {
    fn declare(&self) -> Declaration {
        Declaration {
            reads: vec![QI, CLDFRAC_LIQ],
            computes: vec![CLDFRAC_ICE, CLDFRAC_TOT, ICE_FOR_ANALYSIS, TOTAL_FOR_ANALYSIS],
            ..Declaration::PHYSICS
        }
    }

    fn plan(&self, plan: &mut Plan, call: &Call) -> Result<()> {
        let cover = |threshold, ice, total| (threshold, call.field(ice), call.field(total));
        plan.launch(CloudFractions {
            extent: call.tiling.levels(call.levels),
            ice: call.field(&QI),
            liquid_fraction: call.field(&CLDFRAC_LIQ),
            covers: [
                cover(self.ice_cloud_threshold, &CLDFRAC_ICE, &CLDFRAC_TOT),
                cover(
                    self.ice_cloud_for_analysis_threshold,
                    &ICE_FOR_ANALYSIS,
                    &TOTAL_FOR_ANALYSIS,
                ),
            ],
        })
    }
}

struct CloudFractions {
    extent: Extent,
    ice: Field,
    liquid_fraction: Field,
    /// A threshold, with its ice fraction and its total.
    covers: [(f64, Field, Field); 2],
}

impl Kernel for CloudFractions {
    const NAME: &'static str = "cloud_fractions";

    fn extent(&self) -> Extent {
        self.extent
    }

    fn run<B: Backend>(&self, at: B) {
        let k = at.level();
        for (threshold, of_ice, total) in self.covers {
            let fraction = at.load(self.ice, k).above(threshold).select(1.0, 0.0);
            at.store(of_ice, k, fraction);
            at.store(total, k, fraction.max(at.load(self.liquid_fraction, k)));
        }
    }
}
