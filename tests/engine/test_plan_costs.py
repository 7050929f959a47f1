"""Pins the cost of the benchmark's plans, so that a slower plan fails without a timer.

The costs are counted on the plan, which is the same for any vector width and any number of cores. After a
deliberate change, `python tests/engine/test_plan_costs.py` pins them anew and prints what moved.
"""

import json
import sys
from pathlib import Path

import pytest

from tfq_qnn.engine.planning.plan import Level

sys.path.append(str(Path(__file__).parents[2] / "experiments"))

from benchmarks.cases import CASES
from benchmarks.lineup import matching

PINS = Path(__file__).with_name("plan_costs.json")
# These have the plan of another case, but for the last, which only repeats the layers of one.
NAMES = matching(["!*-batch-*", "!*-28x28", "!*-colour", "!shots-*", "!10000-gates"])
# A pin that is far too high would let a loss through.
LEAST, MOST = 0.6, 1.1


def costs(name):
    """The multiply-adds, and the bytes read and written, for the values and gradients of one batch."""
    case = CASES[name]
    exact = case.layer()._backend()._engine.exact
    runs = {Level.CONSTANT: 0, Level.SHARED: 1, Level.SAMPLE: len(case.problem(name).rows), Level.TOTAL: 1}
    multiply_adds = floats = 0
    for plan in (exact.plan, exact.gradient((0,)).plan):
        for step in plan.steps:
            count = runs[plan.stage(step)]
            multiply_adds += count * plan.multiply_adds(step)
            for tensor in (step.target, *step.sources):
                floats += (count if plan.per_sample(tensor) else min(count, 1)) * plan.tensors[tensor].size
    return {"multiply_adds": int(multiply_adds), "bytes": 4 * int(floats)}


def pinned():
    return json.loads(PINS.read_text())


def test_every_case_is_pinned():
    assert list(pinned()) == NAMES


@pytest.mark.parametrize("name", NAMES)
def test_a_plan_costs_what_is_pinned(name):
    ratios = {key: value / pinned()[name][key] for key, value in costs(name).items()}
    assert all(LEAST <= ratio <= MOST for ratio in ratios.values()), f"{ratios} times the pin. {__doc__}"


if __name__ == "__main__":
    old, new = pinned(), {name: costs(name) for name in NAMES}
    for name in NAMES:
        if name in old and old[name] != new[name]:
            print(name, *(f"{key} x{value / old[name][key]:.2f}" for key, value in new[name].items()))
    lines = [f"  {json.dumps(name)}: {json.dumps(each)}" for name, each in new.items()]
    PINS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
