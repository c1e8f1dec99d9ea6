"""A calibration, as text for the terminal."""

import textwrap
from collections.abc import Iterator, Sequence

from autograder.authoring.calibration.bars import MetricBar
from autograder.authoring.calibration.findings import seeds_as_declared
from autograder.authoring.calibration.run import Calibration

_WIDTH = 96


def as_text(calibration: Calibration) -> str:
    outcomes = [
        [
            trial.name,
            "earns full marks" if trial.correct else "loses points",
            f"on {seeds_as_declared(trial)} of {len(trial.results)} seeds",
        ]
        for trial in calibration.trials
    ]
    blocks = [_table(outcomes, text_columns=3)]
    blocks += ["\n".join(_describe(bar, calibration)) for bar in calibration.bars]
    for title, items in (("Cautions", calibration.cautions), ("Faults", calibration.faults)):
        if items:
            blocks.append("\n".join([f"{title}:", *map(_bullet, items)]))
    blocks.append(textwrap.fill(_meaning(calibration), _WIDTH))
    if calibration.plot:
        blocks.append(f"Plot: {calibration.plot}")
    return "\n\n".join(block for block in blocks if block)


def _describe(bar: MetricBar, calibration: Calibration) -> Iterator[str]:
    yield bar.title
    rows = [["answer", "kind", "seeds", "mean", "sd", "worst", "best", "room (sd)"]]
    for spread in bar.spreads.values():
        values, room = spread.values, bar.room(spread)
        figures = [f"{spread.mean:.4g}", f"{round(spread.deviation, 12):.2g}"]
        figures += [f"{bar.worst(values):.4g}", f"{bar.best(values):.4g}"]
        off_the_scale = "> 99" if room > 0 else "< -99"
        shown = f"{room:.1f}" if abs(room) < 100 else off_the_scale
        rows.append([spread.answer, spread.role, str(len(values)), *figures, shown])
    if bar.constant is not None:
        rows.append(["the best constant", "", "", f"{bar.constant:.4g}", "", "", "", ""])
    yield textwrap.indent(_table(rows, text_columns=2), "  ")
    yield f"  Now:      full={bar.metric.full:g}, zero={bar.metric.zero:g}"
    full, zero = bar.proposed_full(calibration.margin), bar.proposed_zero()
    if full is not None and not calibration.confirming:
        usable = zero is not None and bar.lead(zero, full) < 0
        yield f"  Proposed: full={full:g}" + (f", zero={zero:g}" if usable else "")


def _meaning(calibration: Calibration) -> str:
    if not calibration.bars and not calibration.confirming:
        return "No check that ran calls expect.metric, so there is no threshold to propose."
    limit = (
        "It says nothing of approaches that answers/ lacks, or of other data, devices or library "
        "versions."
    )
    if calibration.confirming:
        return (
            "Calibration never uses these seeds. An answer that passes on all of n seeds fails "
            f"less than about 3 times in n, with 95% confidence. {limit}"
        )
    return (
        f"A proposed full is the worst correct answer's mean plus a margin of "
        f"{calibration.margin:g} standard deviations, and never stricter than a run that was seen. "
        "Take it as the strictest fair bar. This measures chance in the answers that were run, and "
        f"can miss a rare collapse in training. {limit} Set the thresholds in checks/, then run "
        "this again with --confirm."
    )


def _table(rows: Sequence[Sequence[str]], text_columns: int) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if place < text_columns else cell.rjust(width)
            for place, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    )


def _bullet(text: str) -> str:
    first, *details = text.splitlines()
    wrapped = textwrap.fill(first, _WIDTH, initial_indent="  - ", subsequent_indent="    ")
    return "\n  ".join([wrapped, *details])
