//! The fields that show each process's rate, under E3SM's names.

use super::rates::Rates;
use super::sedimentation::Falling;
use crate::compute::{Backend, Field, Index, apart};
use crate::process::field_group;

field_group! {
    /// Rates are means over the cell in dry air, after the limiters.
    pub struct Diagnostics {
        /// cloud that turns to drizzle
        autoconversion: "qc2qr_autoconv_tend", Midpoints, "kg/kg/s";
        /// droplets that turn to drizzle
        autoconversion_number: "nc2nr_autoconv_tend", Midpoints, "1/kg/s";
        /// drops of new drizzle
        new_drops: "nr_autoconv_tend", Midpoints, "1/kg/s";
        /// cloud that rain collects
        accretion: "qc2qr_accret_tend", Midpoints, "kg/kg/s";
        /// droplets that rain collects
        accretion_number: "nc_accret_tend", Midpoints, "1/kg/s";
        /// cloud that freezes by immersion
        cloud_freezing: "qc2qi_hetero_freeze_tend", Midpoints, "kg/kg/s";
        /// droplets that freeze by immersion
        cloud_freezing_number: "nc2ni_immers_freeze_tend", Midpoints, "1/kg/s";
        /// drops lost by merging, less those gained by breaking up
        self_collection: "nr_selfcollect_tend", Midpoints, "1/kg/s";
        /// rain that evaporates
        evaporation: "qr2qv_evap_tend", Midpoints, "kg/kg/s";
        /// drops that evaporate
        evaporation_number: "nr_evap_tend", Midpoints, "1/kg/s";
        /// rain that freezes by immersion
        rain_freezing: "qr2qi_immers_freeze_tend", Midpoints, "kg/kg/s";
        /// drops that freeze by immersion
        rain_freezing_number: "nr2ni_immers_freeze_tend", Midpoints, "1/kg/s";
        /// cloud that freezes onto ice
        riming: "qc2qi_collect_tend", Midpoints, "kg/kg/s";
        /// droplets that ice collects
        riming_number: "nc_collect_tend", Midpoints, "1/kg/s";
        /// rain that freezes onto ice
        rain_collection: "qr2qi_collect_tend", Midpoints, "kg/kg/s";
        /// drops that ice collects
        rain_collection_number: "nr_collect_tend", Midpoints, "1/kg/s";
        /// cloud that ice collects and sheds as rain
        shed_cloud: "qc2qr_ice_shed_tend", Midpoints, "kg/kg/s";
        /// drops that ice sheds above freezing
        melting_drops: "nr_cloud_shed_tend", Midpoints, "1/kg/s";
        /// drops that ice sheds in wet growth
        wet_drops: "nr_ice_shed_tend", Midpoints, "1/kg/s";
        /// ice particles lost by sticking together
        aggregation: "ni_selfcollect_tend", Midpoints, "1/kg/s";
        /// ice that melts
        melting: "qi2qr_melt_tend", Midpoints, "kg/kg/s";
        /// ice particles that melt
        melting_number: "ni2nr_melt_tend", Midpoints, "1/kg/s";
        /// vapour that ice takes up
        deposition: "qv2qi_vapdep_tend", Midpoints, "kg/kg/s";
        /// ice that sublimes
        sublimation: "qi2qv_sublim_tend", Midpoints, "kg/kg/s";
        /// ice particles that sublime
        sublimation_number: "ni_sublim_tend", Midpoints, "1/kg/s";
        /// vapour that makes new ice
        nucleation: "qv2qi_nucleat_tend", Midpoints, "kg/kg/s";
        /// new ice particles
        nucleation_number: "ni_nucleat_tend", Midpoints, "1/kg/s";
        /// gain of cloud by settling
        cloud_settling: "qc_sed_tend", Midpoints, "kg/kg/s";
        /// gain of droplets by settling
        cloud_settling_number: "nc_sed_tend", Midpoints, "1/kg/s";
        /// gain of rain by settling
        rain_settling: "qr_sed_tend", Midpoints, "kg/kg/s";
        /// gain of drops by settling
        rain_settling_number: "nr_sed_tend", Midpoints, "1/kg/s";
        /// gain of ice by settling
        ice_settling: "qi_sed_tend", Midpoints, "kg/kg/s";
        /// gain of ice particles by settling
        ice_settling_number: "ni_sed_tend", Midpoints, "1/kg/s";
        /// liquid that turns to ice less ice that melts, without homogeneous freezing
        net_freezing: "liq_ice_exchange", Midpoints, "kg/kg/s";
        /// bulk density of ice
        ice_density: "rho_qi", Midpoints, "kg/m3";
    }
}

impl Diagnostics {
    /// Of the mass, and of the number.
    pub fn settling(&self, falling: Falling) -> [Field; 2] {
        match falling {
            Falling::Cloud => [self.cloud_settling, self.cloud_settling_number],
            Falling::Rain => [self.rain_settling, self.rain_settling_number],
            Falling::Ice => [self.ice_settling, self.ice_settling_number],
        }
    }

    #[inline(always)]
    pub fn store_rates<B: Backend>(&self, at: B, k: Index<B>, rates: &Rates<B>) {
        apart!({
            let Rates { cloud, rain, ice, nucleation } = rates;
            let frozen = cloud.freezing + rain.freezing + ice.riming + ice.rain_collection;
            let net_freezing = frozen.mass + ice.bergeron - ice.melting.mass;
            for (field, rate) in [
                (&self.autoconversion, &cloud.autoconversion.mass),
                (&self.autoconversion_number, &cloud.autoconversion.number),
                (&self.new_drops, &cloud.new_drops),
                (&self.accretion, &cloud.accretion.mass),
                (&self.accretion_number, &cloud.accretion.number),
                (&self.cloud_freezing, &cloud.freezing.mass),
                (&self.cloud_freezing_number, &cloud.freezing.number),
                (&self.self_collection, &rain.self_collection),
                (&self.evaporation, &rain.evaporation.mass),
                (&self.evaporation_number, &rain.evaporation.number),
                (&self.rain_freezing, &rain.freezing.mass),
                (&self.rain_freezing_number, &rain.freezing.number),
                (&self.riming, &ice.riming.mass),
                (&self.riming_number, &ice.riming.number),
                (&self.rain_collection, &ice.rain_collection.mass),
                (&self.rain_collection_number, &ice.rain_collection.number),
                (&self.shed_cloud, &ice.shed_cloud),
                (&self.melting_drops, &ice.melting_drops),
                (&self.wet_drops, &ice.wet_drops),
                (&self.aggregation, &ice.aggregation),
                (&self.melting, &ice.melting.mass),
                (&self.melting_number, &ice.melting.number),
                (&self.deposition, &ice.deposition),
                (&self.sublimation, &ice.sublimation.mass),
                (&self.sublimation_number, &ice.sublimation.number),
                (&self.nucleation, &nucleation.mass),
                (&self.nucleation_number, &nucleation.number),
                (&self.net_freezing, &net_freezing),
            ] {
                at.store(*field, k, *rate);
            }
        })
    }
}
