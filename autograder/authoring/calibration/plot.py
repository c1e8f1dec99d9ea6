"""One panel for each bar: a row of dots for each answer, over the zones that earn points."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from autograder.authoring.calibration.bars import MetricBar

_STYLES = {
    "correct": ("#0b6bb5", "o"),
    "wrong": ("#c8410b", "X"),
    "caught elsewhere": ("#777", "s"),
}
_FARTHEST = 1.5  # a wild value is drawn this many spans outside, so that the rest stay readable


def save_plot(bars: Sequence[MetricBar], margin: float, path: Path) -> None:
    heights = [1.1 + 0.3 * len(bar.spreads) for bar in bars]
    figure = Figure(figsize=(10, sum(heights) + 0.5), layout="constrained")
    panels = figure.subplots(len(bars), squeeze=False, height_ratios=heights)[:, 0]
    legend: dict[str, Artist] = {}
    for bar, axes in zip(bars, panels, strict=True):
        _draw(bar, margin, axes)
        handles, labels = axes.get_legend_handles_labels()
        legend |= dict(zip(labels, handles, strict=True))
    figure.legend(handles=legend.values(), loc="outside lower center", ncols=4, frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)


def _draw(bar: MetricBar, margin: float, axes: Axes) -> None:
    metric, proposed = bar.metric, bar.proposed_full(margin)
    low, high = _limits(bar, proposed)
    pad = 0.04 * (high - low)
    best_end = high + pad if metric.higher_is_better else low - pad
    axes.axvspan(metric.full, best_end, color="#dff0df", linewidth=0, label="full marks")
    if metric.zero != metric.full:
        axes.axvspan(metric.zero, metric.full, color="#fdf3d5", linewidth=0, label="some marks")
    axes.axvline(metric.full, color="#2c7a2c", linewidth=1)
    if proposed is not None:
        label = f"proposed ({margin:g} sd)"
        axes.axvline(proposed, color="#0b6bb5", linestyle="--", linewidth=1, label=label)
    if bar.constant is not None:
        axes.axvline(bar.constant, color="black", linestyle=":", label="best constant")
    names = []
    for row, spread in enumerate(bar.spreads.values()):
        colour, marker = _STYLES[spread.role]
        shown = np.clip(spread.values, low, high)
        rows = row + np.linspace(-0.3, 0.3, len(shown) + 2)[1:-1]
        axes.scatter(shown, rows, 18, colour, marker=marker, alpha=0.7, lw=0, label=spread.role)
        outside = int((shown != spread.values).sum())
        names.append(spread.answer + (f" ({outside} off the scale)" if outside else ""))
    axes.set_yticks(range(len(names)), names)
    direction = "higher" if metric.higher_is_better else "lower"
    axes.set(xlim=(low - pad, high + pad), ylim=(len(names) - 0.4, -0.6))
    axes.set_xlabel(f"{metric.name} on each seed ({direction} is better)")
    axes.set_title(f"{bar.question} ({bar.check})", loc="left", fontsize=11, fontweight="bold")
    axes.spines[["top", "right"]].set_visible(False)


def _limits(bar: MetricBar, proposed: float | None) -> tuple[float, float]:
    marks = [m for m in (bar.metric.full, bar.metric.zero, bar.constant, proposed) if m is not None]
    marks += [value for spread in bar.having("correct") for value in spread.values]
    span = (max(marks) - min(marks)) or abs(marks[0]) or 1
    values = [value for spread in bar.spreads.values() for value in spread.values]
    near = np.clip(marks + values, min(marks) - _FARTHEST * span, max(marks) + _FARTHEST * span)
    return float(near.min()), float(max(near.max(), near.min() + span))
