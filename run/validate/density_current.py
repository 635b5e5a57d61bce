"""A pseudo-spectral solution of the anelastic equations for the density current of Straka et al. (1993).

It shares no numerics with ferrel's CRM, so it shows what that should converge to. Only x > 0 is solved, between
free-slip walls, where each field is a series of sines or cosines.
usage: density_current.py SPACING    prints the front and the least theta' at that spacing, in metres.
"""

import sys
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]

GRAVITY, GAS_CONSTANT, HEAT_CAPACITY = 9.80616, 287.042, 1004.64
THETA, VISCOSITY, DURATION = 300.0, 75.0, 900.0
WIDTH, HEIGHT = 25600.0, 6400.0


class Axis:
    """Cell centres between two walls, and the matrices that differentiate a field that is even or odd about them."""

    def __init__(self, length: float, spacing: float) -> None:
        if spacing <= 0 or length % spacing:
            sys.exit(f"error: {spacing:g} m does not divide {length:g} m. Use a spacing such as 100, 50 or 32")
        self.points = np.arange(0.5 * spacing, length, spacing)
        self.wavenumbers = np.pi / length * np.arange(len(self.points))
        self.cosines = np.cos(np.outer(self.points, self.wavenumbers))
        self.analysis = np.linalg.inv(self.cosines)
        self.of_even = -(np.sin(np.outer(self.points, self.wavenumbers)) * self.wavenumbers) @ self.analysis
        self.of_odd = -self.of_even.T
        # The shortest sine has no derivative at the points, so nothing would damp it.
        self.shortest = (-1.0) ** np.arange(len(self.points)) / np.sqrt(len(self.points))

    def interpolation(self, points: Array) -> Array:
        return np.asarray(np.cos(np.outer(points, self.wavenumbers)) @ self.analysis)


class Solution:
    """Arrays are indexed by x and then by z."""

    def __init__(self, spacing: float) -> None:
        self.x, self.z = x, z = Axis(WIDTH, spacing), Axis(HEIGHT, spacing)
        exner = 1 - GRAVITY * z.points / (HEAT_CAPACITY * THETA)
        self.density = exner ** (HEAT_CAPACITY / GAS_CONSTANT - 1)
        # The modes of (1 / rho) d/dz (rho d/dz) diagonalize the equation for p' / rho.
        rates, self.modes = np.linalg.eig((z.of_odd * self.density / self.density[:, None]) @ z.of_even)
        self.of_modes = np.linalg.inv(self.modes)
        self.laplacian = rates - x.wavenumbers[:, None] ** 2
        self.laplacian[0, abs(rates).argmin()] = np.inf

        radius = np.hypot(x.points[:, None] / 4000, (z.points - 3000) / 2000)
        theta = -15 * np.cos(0.5 * np.pi * np.minimum(radius, 1)) ** 2 / exner
        state, dt = np.stack([0 * theta, 0 * theta, theta]), spacing / 100
        for _ in range(round(DURATION / dt)):
            # The three-stage Runge-Kutta scheme.
            start = state
            for fraction in (1 / 3, 1 / 2, 1):
                state = start + fraction * dt * self.tendencies(state)
        self.state = state

    def tendencies(self, state: Array) -> Array:
        x, z, (u, w, theta) = self.x, self.z, state

        def transport(field: Array, is_odd_in_x: bool, is_odd_in_z: bool) -> Array:
            first_x, second_x = (x.of_odd, x.of_even) if is_odd_in_x else (x.of_even, x.of_odd)
            first_z, second_z = (z.of_odd, z.of_even) if is_odd_in_z else (z.of_even, z.of_odd)
            along_x, along_z = first_x @ field, field @ first_z.T
            diffusion = second_x @ along_x + (self.density * along_z) @ second_z.T / self.density
            return np.asarray(VISCOSITY * diffusion - u * along_x - w * along_z)

        du, dw = transport(u, True, False), transport(w, False, True) + GRAVITY * theta / THETA
        du, dw = du - np.outer(x.shortest, x.shortest @ du), dw - np.outer(dw @ z.shortest, z.shortest)
        divergence = x.of_odd @ du + (self.density * dw) @ z.of_odd.T / self.density
        pressure = x.cosines @ (x.analysis @ divergence @ self.of_modes.T / self.laplacian) @ self.modes.T
        return np.stack([du - x.of_even @ pressure, dw - pressure @ z.of_even.T, transport(theta, False, False)])

    def theta(self, x: Array, z: Array) -> Array:
        """theta' at the end, K, on the grid of these points, m."""
        return np.asarray(self.x.interpolation(x) @ self.state[2] @ self.z.interpolation(z).T)

    def front(self) -> float:
        """Where theta' at the ground is -1 K, m."""
        x = np.arange(0, WIDTH, 1.0)
        return float(x[self.theta(x, np.zeros(1))[:, 0] < -1][-1])


if __name__ == "__main__":
    solution = Solution(float(sys.argv[1]))
    print(f"front {solution.front():.0f} m, least theta' {solution.state[2].min():.2f} K")
