"""Compares the benchmarks that `targets` has run with the required figures."""

import json
import statistics
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

Benchmark = dict[str, Any]

# ne30 has a coupling step of half an hour, and hourly radiation.
STEPS_PER_RADIATION_CALL = 2


def sypd(benchmark: Benchmark) -> float:
    return float(benchmark["sypd"])


def dynamics_step(benchmark: Benchmark) -> float:
    return float(benchmark["dynamics_step_ms"])


def radiation_call(benchmark: Benchmark) -> float:
    times = (it["ms"] for it in benchmark["processes"] if it["process"] == "rrtmgp")
    return STEPS_PER_RADIATION_CALL * float(sum(times))


def gigabytes(benchmark: Benchmark) -> float:
    return float(benchmark["gpu_bytes"]) / 1e9


class Target(NamedTuple):
    label: str
    benchmark: str
    figure: Callable[[Benchmark], float]
    # Both are for an H100.
    of_release: float
    required: float


TARGETS = [
    Target("ne30, SYPD", "ne30", sypd, 44.2, 62),
    Target("ne4, SYPD", "ne4", sypd, 639, 1000),
    Target("earth-ne30, SYPD", "earth", sypd, 37, 45),
    Target("workload A, ms", "A", dynamics_step, 9.17, 7.1),
    Target("workload B, ms", "B", dynamics_step, 14.3, 11),
    Target("a call of RRTMGP, ms", "ne30", radiation_call, 30, 15),
    Target("ne120, GB", "ne120", gigabytes, 77.8, 64),
]
REQUIRED_CPU_RATIO = 0.8


def read(folder: Path, pattern: str) -> list[Benchmark]:
    return [json.loads(path.read_text()) for path in folder.glob(f"{pattern}.json")]


def report(label: str, figures: list[float], is_met: bool) -> bool:
    columns = "".join(f"{figure:>10.4g}" for figure in figures)
    print(f"{label:<24}{columns}  {'met' if is_met else 'MISSED'}")
    return is_met


def judge_gpu(folder: Path, target: Target) -> bool:
    new, old = (read(folder, f"{it}-{target.benchmark}") for it in ("new", "old"))
    is_h100 = any("H100" in it["device"] for it in new)
    if not is_h100 and not (new and old):
        print(f"{target.label:<24}not measured")
        return True
    found = target.figure(new[0])
    before = target.of_release if is_h100 else target.figure(old[0])
    # On another GPU, the ratio to the release stands for the H100's.
    judged = target.of_release * found / before
    is_met = judged >= target.required if target.figure is sypd else judged <= target.required
    return report(target.label, [before, found, judged, target.required], is_met)


def judge_cpu(folder: Path) -> bool:
    label = "ne4 on two cores, ms"
    if not read(folder, "new-cpu*"):
        print(f"{label:<24}not measured")
        return True
    found, before = (
        statistics.median(ms for it in read(folder, f"{build}-cpu*") for ms in it["repeats_ms"])
        for build in ("new", "old")
    )
    ratio = found / before
    figures = [before, found, ratio, REQUIRED_CPU_RATIO]
    return report(label, figures, ratio <= REQUIRED_CPU_RATIO)


def main(folder: Path) -> int:
    headings = ("a40e593", "build", "judged", "required")
    print(" " * 24 + "".join(f"{it:>10}" for it in headings))
    verdicts = [judge_gpu(folder, target) for target in TARGETS] + [judge_cpu(folder)]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
