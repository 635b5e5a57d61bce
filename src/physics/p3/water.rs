//! A layer's water in all its forms, and the latent heat of moving it between them.

use super::microphysics::Microphysics;
use crate::compute::{Backend, Field, Index, Mask, Real, carry};
use crate::constants::physics::{FUSION_HEAT, HEAT_CAPACITY, LATENT_HEAT, SUBLIMATION_HEAT};
use std::ops::{Add, Mul, Sub};

/// Less than this is none, kg/kg.
pub const TRACE: f64 = 1e-14;
/// Whatever has mass has this many particles at least, 1/kg.
pub const FEWEST: f64 = 1e-16;
/// Of frozen drops, kg/m3.
pub const SOLID_DENSITY: f64 = 900.0;

/// K for each kg/kg that changes its phase.
pub const CONDENSING: f64 = LATENT_HEAT / HEAT_CAPACITY;
pub const FREEZING: f64 = FUSION_HEAT / HEAT_CAPACITY;
pub const DEPOSITING: f64 = SUBLIMATION_HEAT / HEAT_CAPACITY;

carry! {
    /// In a kilogram of dry air, or for a rate also in a second.
    pub struct Particles { mass, number }
}

impl<B: Backend> Particles<B> {
    #[inline(always)]
    pub fn load(at: B, [mass, number]: [Field; 2], k: Index<B>) -> Self {
        Self { mass: at.load(mass, k), number: at.load(number, k) }
    }

    #[inline(always)]
    pub fn are_present(self) -> Mask<B> {
        self.mass.at_least(TRACE)
    }

    /// This mass of particles like these.
    #[inline(always)]
    pub fn share(self, mass: Real<B>) -> Self {
        Self { mass, number: mass * (self.number / self.mass) }
    }

    #[inline(always)]
    pub fn only_if(self, mask: Mask<B>) -> Self {
        Self { mass: mask.select(self.mass, 0.0), number: mask.select(self.number, 0.0) }
    }
}

impl<B: Backend> Add for Particles<B> {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { mass: self.mass + other.mass, number: self.number + other.number }
    }
}

impl<B: Backend> Sub for Particles<B> {
    type Output = Self;
    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { mass: self.mass - other.mass, number: self.number - other.number }
    }
}

impl<B: Backend, R: Into<Real<B>>> Mul<R> for Particles<B> {
    type Output = Self;
    #[inline(always)]
    fn mul(self, factor: R) -> Self {
        let factor = factor.into();
        Self { mass: self.mass * factor, number: self.number * factor }
    }
}

carry! {
    /// The part of the ice that was once liquid.
    pub struct Rime { mass, volume }
}

impl<B: Backend> Rime<B> {
    #[inline(always)]
    pub fn only_if(self, mask: Mask<B>) -> Self {
        Self { mass: mask.select(self.mass, 0.0), volume: mask.select(self.volume, 0.0) }
    }

    #[inline(always)]
    pub fn times(self, factor: Real<B>) -> Self {
        Self { mass: self.mass * factor, volume: self.volume * factor }
    }
}

carry! {
    /// Means over the cell.
    pub struct Water {
        temperature,
        vapour,
        cloud: Particles,
        rain: Particles,
        ice: Particles,
        rime: Rime,
    }
}

impl<B: Backend> Water<B> {
    #[inline(always)]
    pub fn load(at: B, microphysics: &Microphysics, k: Index<B>) -> Self {
        let species = &microphysics.species;
        Self {
            temperature: at.load(microphysics.temperature, k),
            vapour: at.load(species.vapour, k),
            cloud: Particles::load(at, [species.cloud, species.droplets], k),
            rain: Particles::load(at, [species.rain, species.drops], k),
            ice: Particles::load(at, [species.ice, species.crystals], k),
            rime: Rime { mass: at.load(species.rime, k), volume: at.load(species.rime_volume, k) },
        }
    }

    #[inline(always)]
    pub fn store(&self, at: B, microphysics: &Microphysics, k: Index<B>) {
        let (Self { cloud, rain, ice, rime, .. }, species) = (self, &microphysics.species);
        for (field, value) in [
            (&microphysics.temperature, self.temperature),
            (&species.vapour, self.vapour),
            (&species.cloud, cloud.mass),
            (&species.droplets, cloud.number),
            (&species.rain, rain.mass),
            (&species.drops, rain.number),
            (&species.ice, ice.mass),
            (&species.crystals, ice.number),
            (&species.rime, rime.mass),
            (&species.rime_volume, rime.volume),
        ] {
            at.store(*field, k, value);
        }
    }

    #[inline(always)]
    pub fn has_particles(&self) -> Mask<B> {
        self.cloud.are_present() | self.rain.are_present() | self.ice.are_present()
    }

    /// Returns the mass that was there.
    #[inline(always)]
    pub fn take_ice(&mut self, mask: Mask<B>) -> Real<B> {
        let taken = mask.select(self.ice.mass, 0.0);
        (self.ice, self.rime) = (self.ice.only_if(!mask), self.rime.only_if(!mask));
        taken
    }

    #[inline(always)]
    pub fn sublimate(&mut self, mask: Mask<B>) {
        let ice = self.take_ice(mask);
        self.vapour = self.vapour + ice;
        self.temperature = self.temperature - DEPOSITING * ice;
    }

    /// Turns traces into vapour, and so also makes up for what rounding left below zero.
    #[inline(always)]
    pub fn clear_traces(&mut self) {
        for liquid in [&mut self.cloud, &mut self.rain] {
            let is_trace = liquid.mass.below(TRACE);
            let trace = is_trace.select(liquid.mass, 0.0);
            *liquid = liquid.only_if(!is_trace);
            self.vapour = self.vapour + trace;
            self.temperature = self.temperature - CONDENSING * trace;
        }
        self.sublimate(self.ice.mass.below(TRACE));
    }

    /// Adds liquid to the ice as rime, with this volume, and releases its heat.
    #[inline(always)]
    pub fn freeze(&mut self, frozen: Particles<B>, volume: Real<B>) {
        self.ice = self.ice + frozen;
        self.rime = Rime { mass: self.rime.mass + frozen.mass, volume: self.rime.volume + volume };
        self.temperature = self.temperature + FREEZING * frozen.mass;
    }
}
