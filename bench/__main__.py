"""Measure Retinue beside its peers and the floor, and publish the figures. Exits 1 if it misses a target.

With --only, it measures just the tasks in process, and leaves the docs alone.
"""

import sys
from collections.abc import Iterator

from bench import chart, history, replay, report, scale, serving, tasks, triggers, workflows
from bench.lineup import LINEUP
from bench.report import Report


def everything(rounds: int) -> Iterator[Report]:
    reports = []
    for part in (
        lambda: [tasks.run(list(LINEUP.values()), rounds), tasks.paced(min(rounds, 3))],
        lambda: [workflows.run(rounds), triggers.run(), replay.run(), history.run()],
        lambda: serving.run(list(serving.PARTS), serving.ROUNDS),
        lambda: scale.run(list(scale.PARTS), 1, on_postgres=False),
    ):
        for each in part():
            reports.append(each)
            yield each
    chart.write({work: cpu for each in reports for work, cpu in each.cpu.items()})
    unsaid = [
        finding
        for each in reports
        for finding in each.findings
        if not (finding.target in each.text and finding.measured in each.text)
    ]
    rows = [[*finding[:3], report.verdict(finding.is_met)] for finding in unsaid]
    yield Report("summary", report.table(["Work", "Target", "Measured", ""], rows), True)


def main() -> int:
    parser = report.parser_for("bench", __doc__, rounds=7)
    parser.add_argument("--only", nargs="+", choices=LINEUP, help="the contenders to run")
    options = parser.parse_args()
    if not options.only:
        return report.publish("bench", lambda: everything(options.rounds), to_docs=True)
    chosen = [contender for name, contender in LINEUP.items() if name in options.only]
    if options.write_docs and len(chosen) < len(LINEUP):
        parser.error("--write-docs needs every contender")
    return report.publish("bench", lambda: [tasks.run(chosen, options.rounds)], to_docs=options.write_docs)


if __name__ == "__main__":
    sys.exit(main())
