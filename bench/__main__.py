import os
import sys

from bench import costly, cpu, fixture, launch, memory, pacing, scaling
from e2e.installing import NO_TELEMETRY

PARTS = {
    "cpu": cpu.measure,
    "variants": cpu.measure_variants,
    "pacing": pacing.measure,
    "fairness": pacing.measure_fairness,
    "launch": launch.measure,
    "fixture": fixture.measure,
    "memory": memory.measure,
    "scaling": scaling.measure,
    "costly": costly.measure,
}

names = sys.argv[1:] or [*PARTS]
if not set(names) <= set(PARTS):
    sys.exit(f"The parts are: {' '.join(PARTS)}")
os.environ.update(NO_TELEMETRY)
for name in names:
    print(f"\n{name}")
    for label, figure in PARTS[name]():
        print(f"  {label:<58}{figure}", flush=True)
