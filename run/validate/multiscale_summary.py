"""Compares the runs of run/validate/multiscale with published results, and fails if one is out of range.

usage: multiscale_summary.py FOLDER current|rce|aquaplanet
`aquaplanet` also draws FOLDER/multiscale.png, if matplotlib is installed.
"""

import re
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import TypeAlias

import numpy as np
import xarray as xr
from density_current import Solution
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]
# A name, a value and its bounds.
Criterion: TypeAlias = tuple[str, float, float, float]

MM_PER_DAY = 86400e3


def read(run: Path, stream: str, name: str) -> Array:
    with xr.open_dataset(next(run.glob(f"{stream}.*.nc")), decode_times=False) as file:
        return np.asarray(file[name], dtype=np.float64)


def settled(run: Path, stream: str, name: str) -> Array:
    """The records of the last third of a run."""
    series = read(run, stream, name)
    return series[2 * len(series) // 3 :]


def extremes(u: Array, w: Array, theta: Array) -> str:
    return f"least theta' {theta.min():.2f} K, u {u.max():.1f} and {u.min():.1f}, w {w.max():.1f} and {w.min():.1f} m/s"


def current(folder: Path) -> list[Criterion]:
    spectral, fronts, errors = Solution(50), {}, {}
    for dx in (400, 200, 100, 50, 25):
        fields = ("crm_T_mid", "p_mid", "z_mid", "crm_u", "crm_w")
        temperature, pressure, z, u, w = (read(folder / f"current-{dx}", "state", name)[-1, 0] for name in fields)
        temperature, u = (it[len(it) // 2 :] for it in (temperature, u))
        theta, x = temperature * (1e5 / pressure) ** (287.042 / 1004.64) - 300, dx * (np.arange(len(u)) + 0.5)
        last = np.flatnonzero(theta[:, -1] < -1)[-1]
        fronts[dx] = np.interp(-1, theta[last : last + 2, -1], x[last : last + 2])
        # This leaves out the mean, which is the uniform heating of `crm_energy_correction`.
        errors[dx] = (theta - spectral.theta(x, z)).std()
        print(f"{dx} m: front {fronts[dx]:.0f} m, {extremes(u, w, theta)}, standard deviation of the error {errors[dx]:.3f} K")
    print(f"pseudo-spectral: front {spectral.front():.0f} m, {extremes(*spectral.state)}")
    return [
        ("front at 100 m, km", fronts[100] / 1e3, 0.97 * 15.5, 1.03 * 15.5),
        ("ratio of the front's last two changes", abs(fronts[25] - fronts[50]) / abs(fronts[50] - fronts[100]), 0, 0.5),
        ("distance from the pseudo-spectral front at 25 m, cells", abs(fronts[25] - spectral.front()) / 25, 0, 1),
        ("order of that standard deviation from 100 m to 25 m", np.log2(errors[100] / errors[25]) / 2, 1.5, 3),
    ]


def water_correction(run: Path, stream: str) -> Criterion:
    """The feedback always closes the host's budget, so only this shows a leak in a CRM."""
    return "largest water correction, kg/m2/s", float(abs(settled(run, stream, "crm_water_correction")).max()), 0, 1e-9


def rce(folder: Path) -> list[Criterion]:
    """The ranges are those of RCEMIP's three-dimensional cloud-resolving models."""

    def mean(name: str) -> Array:
        return np.asarray(settled(folder / "rce", "means", name).mean(axis=(0, 1)))

    rain, evaporation = MM_PER_DAY * mean("precip_total_surf_mass_flux"), 86400 * mean("surf_evap")
    print(f"precipitation {rain:.2f} and evaporation {evaporation:.2f} mm/day")
    print(f"energy correction {mean('crm_energy_correction'):.2f} W/m2")
    z, temperature, humidity = (mean(name)[::-1] for name in ("z_mid", "T_mid", "RelativeHumidity"))
    return [
        ("water vapour path, kg/m2", float(mean("VapWaterPath")), 27, 49),
        ("temperature of the lowest level, K", temperature[0], 294.9, 299.6),
        ("temperature at 5 km, K", np.interp(5e3, z, temperature), 261.6, 268.7),
        ("temperature at 10 km, K", np.interp(10e3, z, temperature), 220.7, 233.8),
        ("relative humidity at 5 km, %", 100 * np.interp(5e3, z, humidity), 45, 85),
        ("cold point, K", temperature[z < 25e3].min(), 187.6, 195.3),
        water_correction(folder / "rce", "means"),
    ]


def rain_statistics(run: Path) -> tuple[float, tuple[Array, Array], tuple[Array, Array]]:
    """The global mean, the means by latitude, and the rain that falls at each daily rate, in mm/day."""
    rain = MM_PER_DAY * settled(run, "daily", "precip_total_surf_mass_flux")
    latitude, area = read(run, "daily", "lat"), read(run, "daily", "area")
    amounts = rain * area / area.sum() / len(rain)
    bands, rates = np.linspace(-90, 90, 17), np.geomspace(0.1, 1000, 25)
    zonal = np.histogram(latitude, bands, weights=rain.mean(axis=0) * area)[0] / np.histogram(latitude, bands, weights=area)[0]
    by_rate = np.histogram(rain, rates, weights=amounts)[0]
    return amounts.sum(), (0.5 * (bands[1:] + bands[:-1]), zonal), (np.sqrt(rates[1:] * rates[:-1]), by_rate)


def draw(folder: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(13, 3.8), layout="constrained")
    zonal, rates, section = figure.subplots(1, 3)
    for case in ("ne4", "mmf-ne4"):
        mean, by_latitude, by_rate = rain_statistics(folder / case)
        zonal.plot(*by_latitude, label=f"{case}: {mean:.2f}")
        rates.semilogx(*by_rate)
    zonal.set(xlabel="latitude, degrees", ylabel="precipitation, mm/day", title="Zonal mean")
    zonal.legend(loc="upper right", fontsize="small")
    rates.set(xlabel="daily rate, mm/day", ylabel="share of the global mean, mm/day", title="Distribution of rain rates")
    liquid, ice, rain, z = (read(folder / "mmf-ne4", "cells", it)[-1] for it in ("crm_qc", "crm_qi", "crm_qr", "z_mid"))
    column = rain.sum(axis=(1, 2)).argmax()
    x, heights = 2 * np.arange(rain.shape[1]) + 1, z[column, -rain.shape[2] :] / 1e3
    cloud = np.maximum(1e3 * (liquid + ice)[column].T, 1e-3)
    shading = section.pcolormesh(x, heights, cloud, norm="log", vmin=1e-3, vmax=3, cmap="Blues")
    section.contour(x, heights, 1e3 * rain[column].T, [0.01, 0.1, 1], colors="darkred", linewidths=0.8)
    section.set(xlabel="x, km", ylabel="height, km", ylim=(0, 18), title="One CRM, with rain at 0.01, 0.1 and 1 g/kg")
    figure.colorbar(shading, label="cloud liquid and ice, g/kg")
    figure.savefig(folder / "multiscale.png", dpi=90)


def aquaplanet(folder: Path) -> list[Criterion]:
    run = folder / "mmf-ne4"
    if find_spec("matplotlib"):
        draw(folder)
    print(f"ne4 rains {rain_statistics(folder / 'ne4')[0]:.2f} mm/day")
    area = read(run, "daily", "area")
    for name in ("crm_subcycles", "crm_energy_correction"):
        daily = settled(run, "daily", name)
        print(f"{name}: mean {np.average(daily.mean(axis=0), weights=area):.3g}, largest daily size {abs(daily).max():.3g}")
    mean, (latitudes, zonal), _ = rain_statistics(run)
    residuals = re.findall(r"residual since the start (\S+)", (run / "atm.log").read_text())
    return [
        ("precipitation, mm/day", mean, 2.5, 4),
        ("latitude of its peak, degrees", latitudes[zonal.argmax()], -23.4, 23.4),
        ("largest water residual", max(abs(float(it)) for it in residuals), 0, 1e-10),
        water_correction(run, "daily"),
    ]


if __name__ == "__main__":
    criteria = {"current": current, "rce": rce, "aquaplanet": aquaplanet}[sys.argv[2]](Path(sys.argv[1]))
    for name, value, least, most in criteria:
        print(f"{name}: {value:.4g}, {'within' if least <= value <= most else 'outside'} {least:.4g} to {most:.4g}")
    sys.exit(not all(least <= value <= most for _, value, least, most in criteria))
