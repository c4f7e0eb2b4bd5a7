"""Process CPU for a task and for a start, in Retinue and its peers."""

from dataclasses import replace
from statistics import median

from bench.lineup import LINEUP, Contender
from bench.measure import Samples, measure, ratios, share_of
from bench.report import Finding, Report, milliseconds, table, verdict

MEASURES = {
    "short": "Short task",
    "long": "Long task",
    "fresh": "Start, new database",
    "existing": "Start, existing database",
}
TASKS = ("short", "long")
TARGETS = {"short": 1 / 4.5, "long": 1 / 5, "fresh": 0.4, "existing": 0.4}
"""The most CPU that Retinue may use, as a share of Agno's."""
RESPONSES_TARGET = 1.2
TOKEN_GAP, MOST_OVER_FLOOR = 0.001, 1.25


def _installed(contenders: list[Contender]) -> list[Contender]:
    """Retinue too runs as a user installs it, and not among the packages of its tests."""
    alone = [replace(contender, environment="run") for contender in contenders]
    for contender in alone:
        contender.install()
    return alone


def paced(rounds: int) -> Report:
    """The same tasks with a pause after each token, as real models send them."""
    contenders = [LINEUP[name] for name in ("retinue", "floor", "agno")]
    samples, findings = measure(_installed(contenders), rounds, TOKEN_GAP, with_starts=False), []
    for task in TASKS:
        over, lead = (share_of(samples, "retinue", other, task) for other in ("floor", "agno"))
        work, target = f"{MEASURES[task]}, tokens 1 ms apart", f"{MOST_OVER_FLOOR}x the CPU of the floor"
        findings.append(Finding(work, target, f"{over:.2f}x; {1 / lead:.1f}x less than Agno", over <= MOST_OVER_FLOOR))
    rows = [[each.label(), *(milliseconds(median(samples[each.name, task])) for task in TASKS)] for each in contenders]
    text = table(["Milliseconds of CPU", *(MEASURES[task] for task in TASKS)], rows)
    return Report("paced", text, all(finding.is_met for finding in findings), findings)


def run(contenders: list[Contender], rounds: int) -> Report:
    samples = measure(_installed(contenders), rounds, 0)
    can_judge = {"retinue", "agno"} <= {contender.name for contender in contenders}
    findings = [_finding(samples, each) for each in MEASURES] if can_judge else []
    sections = [
        "Median milliseconds of process CPU, with the share of Agno's in brackets. Lower is better.",
        table(["", "Stores", *MEASURES.values()], [_row(contender, samples) for contender in contenders]),
        _verdicts(samples) if can_judge else "The targets are judged only in a run with Retinue and Agno.",
    ]
    if ("retinue-responses", "short") in samples and ("retinue", "short") in samples:
        findings.append(responses := _responses_finding(samples))
        judged = f"The target, {responses.target}, is {verdict(responses.is_met)}."
        sections.append(f"{responses.work} took {responses.measured}. {judged}")
    cpu = {MEASURES[task]: {each.title: median(samples[each.name, task]) for each in contenders} for task in TASKS}
    return Report("results", "\n\n".join(sections), all(finding.is_met for finding in findings), findings, cpu)


def _share_of_agno(samples: Samples, name: str, measure: str) -> float:
    return share_of(samples, name, "agno", measure)


def _finding(samples: Samples, measure: str) -> Finding:
    share = _share_of_agno(samples, "retinue", measure)
    target = f"{_against_agno(measure, TARGETS[measure])} {'CPU than Agno' if measure in TASKS else 'the CPU of Agno'}"
    measured = _against_agno(measure, share)
    if measure in TASKS and ("floor", measure) in samples:
        measured += f"; the floor, {_against_agno(measure, _share_of_agno(samples, 'floor', measure))}"
    return Finding(MEASURES[measure], target, measured, share <= TARGETS[measure])


def _responses_finding(samples: Samples) -> Finding:
    shares = [share_of(samples, "retinue-responses", "retinue", task) for task in TASKS]
    measured = ", ".join(f"{share:.2f}x on the {task} task" for task, share in zip(TASKS, shares, strict=True))
    target = f"{RESPONSES_TARGET}x the CPU of chat completions"
    return Finding("The Responses API", target, measured, max(shares) <= RESPONSES_TARGET)


def _row(contender: Contender, samples: Samples) -> list[str]:
    cells = [contender.label(), contender.stores]
    for each in MEASURES:
        share = f" ({_share_of_agno(samples, contender.name, each):.2f})" if ("agno", each) in samples else ""
        cells.append(milliseconds(median(samples[contender.name, each])) + share)
    return cells


def _verdicts(samples: Samples) -> str:
    rows = []
    for each, title in MEASURES.items():
        rounds = ratios(samples, "retinue", "agno", each)
        share, target = _share_of_agno(samples, "retinue", each), TARGETS[each]
        spread = " to ".join(_against_agno(each, end) for end in (max(rounds), min(rounds)))
        rows.append([title, _against_agno(each, share), spread, _against_agno(each, target), verdict(share <= target)])
    return table(["Retinue against Agno", "Median", "Worst to best round", "Target", ""], rows)


def _against_agno(measure: str, share: float) -> str:
    return f"{1 / share:.1f}x less" if measure in TASKS else f"{share:.2f}x"
