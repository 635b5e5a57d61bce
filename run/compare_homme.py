"""Prints the area-weighted rms differences of a baroclinic wave's history from HOMME's.

usage: compare_homme.py HISTORY REFERENCE
"""

import math
import sys
from typing import Any

import netCDF4  # type: ignore[import]

# Pa, by day. A viscosity that is wrong by 10% gives 0.46 and 13.
LIMITS = {5: 0.5, 10: 4.0}
LAST_DAY = 10
# From 0 at the top, as in the reference's names.
LEVEL = 23
HOMME_NAMES = {
    "T_mid": "T_mid",
    "U": "U",
    "V": "V",
    "ramp": "ramp_eulerian",
    "hill": "hill_eulerian",
}


def rms(difference: Any, area: Any) -> float:
    return math.sqrt((area * difference**2).sum() / area.sum())


def compare(history: str, reference: str) -> int:
    with netCDF4.Dataset(history) as ours, netCDF4.Dataset(reference) as homme:
        # A mask would leave missing values out of the sums.
        ours.set_auto_mask(False)
        homme.set_auto_mask(False)
        area = homme["area"][:]
        days = list(range(LAST_DAY + 1))
        if list(ours["time"][:]) != days or ours["area"].shape != area.shape:
            print("error: the run must be 10 days at ne8, written daily", file=sys.stderr)
            return 2
        ps = [rms(ours["ps"][day] - homme["ps"][day], area) for day in days]
        for day in days:
            print(f"day {day:2}, ps: {ps[day]:.2g} Pa")
        for name, theirs in HOMME_NAMES.items():
            expected = homme[f"{theirs}_at_lev_{LEVEL}"][-1]
            gap = rms(ours[name][LAST_DAY, :, LEVEL] - expected, area)
            print(f"day {LAST_DAY}, {name} at level {LEVEL + 1}: {gap:.2g} {ours[name].units}")

    failed = [day for day, limit in LIMITS.items() if not ps[day] <= limit]
    for day in failed:
        print(f"check failed: ps is over {LIMITS[day]} Pa out at day {day}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(compare(*sys.argv[1:]))
