//! Spectral-element operators on the sphere (Taylor and Fournier 2010).
//!
//! Each acts within one element, so its result jumps at the element's edge. To make it continuous,
//! a kernel stores it times [`Metric::share`] and the next one loads it with `load_assembled`.

use crate::Result;
use crate::compute::{Backend, Device, Field, Index, Place, Plan, Real};
use crate::constants::{EARTH_RADIUS, EARTH_ROTATION};
use crate::grid::{Layout, Patch, Space};
use std::ops::{Add, Mul, Sub};

/// A horizontal vector.
#[derive(Clone, Copy)]
pub struct Vector<B: Backend> {
    pub east: Real<B>,
    pub north: Real<B>,
}

impl<B: Backend> Vector<B> {
    #[inline(always)]
    pub fn from_members(field: Field, load: impl Fn(Place<B>) -> Real<B>) -> Self {
        Self { east: load(field.of(0.into())), north: load(field.of(1.into())) }
    }

    #[inline(always)]
    pub fn load(at: B, field: Field, k: Index<B>) -> Self {
        Self::from_members(field, |place| at.load(place, k))
    }

    #[inline(always)]
    pub fn load_assembled(at: B, field: Field, k: Index<B>) -> Self {
        Self::from_members(field, |place| at.load_assembled(place, k))
    }

    #[inline(always)]
    pub fn store(self, at: B, field: Field, k: Index<B>) {
        at.store(field.of(0.into()), k, self.east);
        at.store(field.of(1.into()), k, self.north);
    }

    #[inline(always)]
    pub fn dot(self, other: Self) -> Real<B> {
        self.east.mul_add(other.east, self.north * other.north)
    }

    /// Turned a quarter to the left: `k x self`.
    #[inline(always)]
    pub fn turned(self) -> Self {
        Self { east: -self.north, north: self.east }
    }
}

impl<B: Backend> Add for Vector<B> {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { east: self.east + other.east, north: self.north + other.north }
    }
}

impl<B: Backend> Sub for Vector<B> {
    type Output = Self;
    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { east: self.east - other.east, north: self.north - other.north }
    }
}

impl<B: Backend, R: Into<Real<B>>> Mul<R> for Vector<B> {
    type Output = Self;
    #[inline(always)]
    fn mul(self, factor: R) -> Self {
        let factor = factor.into();
        Self { east: self.east * factor, north: self.north * factor }
    }
}

/// A vector's contravariant components, times the Jacobian: what its divergence differentiates.
#[derive(Clone, Copy)]
pub struct Flux<B: Backend> {
    alpha: Real<B>,
    beta: Real<B>,
}

impl<B: Backend> Flux<B> {
    #[inline(always)]
    pub fn times(self, factor: Real<B>) -> Self {
        Self { alpha: self.alpha * factor, beta: self.beta * factor }
    }

    #[inline(always)]
    pub fn mul_add(self, factor: Real<B>, other: Self) -> Self {
        Self {
            alpha: self.alpha.mul_add(factor, other.alpha),
            beta: self.beta.mul_add(factor, other.beta),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Planet {
    /// m
    pub radius: f64,
    /// 1/s
    pub rotation: f64,
}

impl Planet {
    pub const EARTH: Self = Self { radius: EARTH_RADIUS, rotation: EARTH_ROTATION };

    /// `2 / a^2`, which spares solid-body rotation from viscosity.
    pub fn rigid_rotation(self) -> f64 {
        2.0 / (self.radius * self.radius)
    }
}

/// The shape of the elements, on the device.
#[derive(Clone, Copy)]
pub struct Geometry {
    pub planet: Planet,
    /// The two gradients of [`Metric`], its Jacobian, and one over that, in place of levels.
    terms: Field,
    /// The Cartesian components of the unit vectors to the east and the north, likewise.
    basis: Field,
    /// Steradians.
    pub area: Field,
    pub share: Field,
    /// The Coriolis parameter, 1/s.
    pub coriolis: Field,
}

impl Geometry {
    pub fn new(plan: &mut Plan, layout: &Layout) -> Self {
        let mut field = |name, levels| plan.field(name, layout.elements, levels, 1).read_only();
        Self {
            planet: Planet::EARTH,
            terms: field("metric", 6),
            basis: field("Cartesian basis", 6),
            area: field("area", 1),
            share: field("share", 1),
            coriolis: field("coriolis", 1),
        }
    }

    pub fn upload(&self, device: &mut Device, layout: &Layout, patch: &Patch) -> Result<()> {
        let mut write = |field, value: &(dyn Fn(usize, usize) -> f64 + Sync)| {
            layout.write_lanes(device, (Space::Elements, field), value)
        };
        write(self.terms, &|node, term| {
            let ([[a, b], [c, d]], jacobian) =
                (patch.nodes[node].stretch, patch.nodes[node].jacobian());
            let scale = jacobian * self.planet.radius;
            [d / scale, -b / scale, -c / scale, a / scale, jacobian, 1.0 / jacobian][term]
        })?;
        write(self.basis, &|node, term| patch.column_of(node).basis()[term % 2][term / 2])?;
        write(self.area, &|node, _| patch.nodes[node].area)?;
        write(self.share, &|node, _| patch.nodes[node].area / patch.column_of(node).area)?;
        write(self.coriolis, &|node, _| {
            2.0 * self.planet.rotation * libm::sin(patch.column_of(node).latitude)
        })
    }

    /// The parts of the x, y and z axes that lie along the ground. A vector's dot products with
    /// them are its Cartesian components.
    #[inline(always)]
    pub fn axes<B: Backend>(&self, at: B) -> [Vector<B>; 3] {
        let term = |n: usize| at.load(self.basis, n);
        let axis = |n: usize| Vector { east: term(2 * n), north: term(2 * n + 1) };
        [axis(0), axis(1), axis(2)]
    }

    /// On the unit sphere.
    #[inline(always)]
    pub fn position<B: Backend>(&self, at: B) -> [Real<B>; 3] {
        let [x, y, z] = self.axes(at);
        [y.turned().dot(z), z.turned().dot(x), x.turned().dot(y)]
    }

    #[inline(always)]
    pub fn load<B: Backend>(&self, at: B) -> Metric<B> {
        let term = |n: usize| at.load(self.terms, n);
        Metric {
            grad_alpha: Vector { east: term(0), north: term(1) },
            grad_beta: Vector { east: term(2), north: term(3) },
            jacobian: term(4),
            inverse_jacobian: term(5),
            share: at.load(self.share, 0),
            rigid_rotation: self.planet.rigid_rotation(),
        }
    }
}

/// One element's metric terms, and the operators that they define.
pub struct Metric<B: Backend> {
    /// The gradients of the element's two coordinates, 1/m.
    pub grad_alpha: Vector<B>,
    pub grad_beta: Vector<B>,
    jacobian: Real<B>,
    inverse_jacobian: Real<B>,
    /// This element's part of each node's area.
    pub share: Real<B>,
    pub rigid_rotation: f64,
}

impl<B: Backend> Metric<B> {
    #[inline(always)]
    fn combine(&self, d_alpha: Real<B>, d_beta: Real<B>) -> Vector<B> {
        Vector {
            east: self.grad_alpha.east.mul_add(d_alpha, self.grad_beta.east * d_beta),
            north: self.grad_alpha.north.mul_add(d_alpha, self.grad_beta.north * d_beta),
        }
    }

    #[inline(always)]
    pub fn flux(&self, vector: Vector<B>) -> Flux<B> {
        Flux {
            alpha: self.jacobian * self.grad_alpha.dot(vector),
            beta: self.jacobian * self.grad_beta.dot(vector),
        }
    }

    #[inline(always)]
    pub fn gradient(&self, scalar: Real<B>) -> Vector<B> {
        self.combine(scalar.d_alpha(), scalar.d_beta())
    }

    #[inline(always)]
    pub fn divergence(&self, vector: Vector<B>) -> Real<B> {
        self.divergence_of(self.flux(vector))
    }

    #[inline(always)]
    pub fn divergence_of(&self, Flux { alpha, beta }: Flux<B>) -> Real<B> {
        (alpha.d_alpha() + beta.d_beta()) * self.inverse_jacobian
    }

    /// What the weak divergence has beyond the plain one. It needs no derivative.
    #[inline(always)]
    pub fn weak_surplus(&self, Flux { alpha, beta }: Flux<B>) -> Real<B> {
        Real::end_terms(alpha, beta) * self.inverse_jacobian
    }

    #[inline(always)]
    pub fn curl(&self, vector: Vector<B>) -> Real<B> {
        -self.divergence(vector.turned())
    }

    /// The weak forms are integrated by parts, so what they act on need not be continuous. They
    /// mean something only once they are assembled.
    #[inline(always)]
    pub fn weak_gradient(&self, scalar: Real<B>) -> Vector<B> {
        self.combine(scalar.weak_d_alpha(), scalar.weak_d_beta())
    }

    #[inline(always)]
    pub fn weak_divergence(&self, vector: Vector<B>) -> Real<B> {
        let Flux { alpha, beta } = self.flux(vector);
        (alpha.weak_d_alpha() + beta.weak_d_beta()) * self.inverse_jacobian
    }

    #[inline(always)]
    pub fn laplacian(&self, scalar: Real<B>) -> Real<B> {
        self.weak_divergence(self.gradient(scalar))
    }

    /// `grad div v - curl curl v + 2 v / a^2`
    #[inline(always)]
    pub fn vector_laplacian(&self, vector: Vector<B>) -> Vector<B> {
        self.weak_gradient(self.divergence(vector))
            + self.weak_gradient(self.curl(vector)).turned()
            + vector * self.rigid_rotation
    }
}
