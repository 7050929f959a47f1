"""Picks figures from the results: each tool's best form, and the fastest of several tools."""

from typing import NamedTuple


class Figure(NamedTuple):
    """A measured value, or in its place the `note` that says why there is none."""

    tool: str
    value: float | None = None
    note: str = ""


class Figures:
    def __init__(self, found, tools):
        self.found, self.tools = found, tools
        self.peers = [name for name, tool in tools.items() if tool.is_peer]

    def best(self, tools, case, key="step", form=None):
        """The least value over these tools and, unless one is named, over their forms."""
        tools = [tools] if isinstance(tools, str) else tools
        own = [
            (job, figures)
            for job, figures in self.found.items()
            if job.tool in tools and job.case == case and form in (None, job.form)
        ]
        measured = [
            Figure(job.tool, figures[key], "*" * figures.get("scaled", False))
            for job, figures in own
            if key in figures
        ]
        failed = [Figure(job.tool, note=figures["missing"]) for job, figures in own if "missing" in figures]
        return min(measured, key=lambda figure: figure.value, default=failed[0] if failed else Figure(""))

    def ratios(self, theirs, ours, cases, key="step", form=None):
        """Maps each case that both sides ran to their value over ours."""
        pairs = {case: [self.best(side, case, key, form).value for side in (theirs, ours)] for case in cases}
        return {case: a / b for case, (a, b) in pairs.items() if a and b}
