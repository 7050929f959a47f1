"""The results: a file that gains a line with each measurement, and the arrays that go with it."""

import json
from typing import NamedTuple

import numpy as np

_VALUE_TOLERANCE = 1e-4
# Six standard deviations of the difference between two means of 1,000 shots.
_SHOT_TOLERANCE = 0.27
_GRADIENT_TOLERANCE = 2e-3
_LOSS_TOLERANCE = 1e-3


class Job(NamedTuple):
    tool: str
    form: str
    case: str


class Results:
    """The files in `folder`. Where a job ran more than once, its last line counts."""

    def __init__(self, folder):
        self.folder, self._path = folder, folder / "results.jsonl"

    def problem_path(self, case):
        return self.folder / "arrays" / f"{case}.npz"

    def add(self, job, figures):
        arrays = {name: value for name, value in figures.items() if isinstance(value, np.ndarray)}
        if arrays:
            np.savez(self._arrays_path(job), **arrays)
        numbers = {name: value for name, value in figures.items() if name not in arrays}
        with self._path.open("a") as file:
            file.write(json.dumps(job._asdict() | numbers) + "\n")

    def read(self):
        """Maps each job to its figures, or to the reason why they are `missing`."""
        lines = map(json.loads, self._path.read_text().splitlines() if self._path.exists() else [])
        return {Job(*map(line.pop, Job._fields)): line for line in lines}

    def checked(self, reference):
        """Does `read`, but figures are `missing` where a tool disagrees with the `reference` tool."""
        found = self.read()
        references = {job.case: job for job in found if job.tool == reference and "step" in found[job]}
        for job in [job for job in found if "step" in found[job]]:
            if job.case not in references:
                found[job] = {"missing": "not checked"}
            elif fault := self._disagreement(found, job, references[job.case]):
                found[job] = {"missing": f"wrong {fault}"}
        return found

    def _disagreement(self, found, job, reference):
        theirs, ours = (np.load(self._arrays_path(each)) for each in (job, reference))
        rows, outputs = theirs["values"].shape
        values = ours["values"][:rows]
        if outputs < values.shape[1]:
            values = values.sum(1, keepdims=True)
        if _differ(theirs["values"], values, _SHOT_TOLERANCE if "shots" in job.case else _VALUE_TOLERANCE):
            return "values"
        gradient = ours["gradient" if rows == len(ours["values"]) else f"gradient_{rows}"]
        if _differ(theirs["gradient"], gradient, 1e-5 + _GRADIENT_TOLERANCE * np.abs(gradient).max()):
            return "gradient"
        if "losses" in found[job] and _differ(
            found[job]["losses"], found[reference]["losses"], _LOSS_TOLERANCE
        ):
            return "losses"
        return None

    def _arrays_path(self, job):
        return self.folder / "arrays" / f"{'.'.join(job)}.npz"


def _differ(a, b, tolerance):
    return not np.allclose(a, b, rtol=0, atol=tolerance)
