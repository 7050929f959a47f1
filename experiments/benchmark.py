"""Times this package beside other simulators, on Linux, and checks that all give the same numbers.

It prints Markdown tables, and writes them to results.md beside benchmark.png. Running it again with the same
--out measures only what is missing. docs/benchmarks.md gives the method.
"""

import argparse
import sys
from pathlib import Path

from benchmarks.figures import Figures
from benchmarks.launch import measure
from benchmarks.lineup import REFERENCE, jobs, lineup, matching
from benchmarks.picture import draw
from benchmarks.results import Job, Results
from benchmarks.tables import markdown


def absolute(text):
    return Path(text).absolute()


def read_options():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--out", type=absolute, default="runs/benchmark")
    add("--peers", type=absolute, default=".venv-peers", help="the peers' environment, made if need be")
    add("--earlier", type=absolute, metavar="FOLDER", help="also time the package in an earlier checkout")
    add("--mnist", type=absolute, metavar="FOLDER", help="also time the runs of Mattern et al. on this copy")
    add("--seeds", type=int, default=1, help="the seeds of those, at 12 runs each (1; the paper has 10)")
    add("--searches", type=int, default=2, help="the attempts of a peer's random search; the best counts (2)")
    add("--seconds", type=float, default=40, help="a peer's time limit for each measurement (40)")
    add("--gigabytes", type=float, default=12, help="the memory limit of each measurement (12)")
    choose = parser.add_argument_group("part of the work; each takes patterns such as 'ring-*' and '!tfq'")
    for name, names in {
        "tools": ", ".join(lineup()),
        "cases": "see benchmarks/cases.py",
        "forms": "such as plain, interfaces*, memory, demo; see benchmarks/lineup.py",
    }.items():
        choose.add_argument(f"--{name}", nargs="+", default=["*"], metavar="PATTERN", help=names)
    choose.add_argument("--again", action="store_true", help="measure that part anew")
    choose.add_argument("--tables", action="store_true", help="measure nothing; only tabulate and draw")
    choose.add_argument("--quick", action="store_true", help="one small case beside TFQ, as a check")
    options = parser.parse_args()
    if options.quick:
        options.tools, options.cases = ["tfq"], ["threshold-2x2"]
    if options.earlier and not (options.earlier / "tfq_qnn").is_dir():
        parser.error(f"--earlier must be a checkout with the folder tfq_qnn; got {options.earlier}")
    return options


def chosen_jobs(tools, options, found):
    """What the options ask for and is still missing, and the references that it is checked against."""
    asked = [
        job
        for name in matching(options.tools, tools)
        for job in jobs(name, tools[name])
        if matching(options.cases, [job.case]) and matching(options.forms, [job.form])
        if options.earlier or tools[name].home != "earlier"
    ]
    if not asked:
        sys.exit("No measurement matches these tools, cases and forms.")
    done = {job for job, figures in found.items() if figures.get("missing") != "failed"}
    references = [Job(REFERENCE, "reference", job.case) for job in asked if job.case]
    wanted = [job for job in asked if options.again or job not in done]
    return list(dict.fromkeys([job for job in references if job not in done] + wanted))


def main():
    options = read_options()
    options.out.mkdir(parents=True, exist_ok=True)
    tools, results = lineup(options.searches, options.mnist and options.seeds), Results(options.out)
    if not options.tables and (wanted := chosen_jobs(tools, options, results.read())):
        measure(tools, wanted, results, options)
    found = results.checked(REFERENCE)
    figures = Figures(found, tools)
    print(text := markdown(figures))
    (options.out / "results.md").write_text(text)
    draw(figures, options.out / "benchmark.png")
    missing = {job: each["missing"] for job, each in found.items() if "missing" in each}
    if faults := [f"{' '.join(job)}: {why}" for job, why in missing.items() if not why.startswith("over")]:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
