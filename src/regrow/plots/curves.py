"""Learning curves with bands across seeds: Figure 6 of Tiator, Geiger and Grimm 2020."""

import logging
import textwrap
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from regrow.errors import RegrowError, require_choice, require_count
from regrow.io.palette import segment_colours
from regrow.plots.runs import Groups, Run

X_LABELS = {"step": "Environment steps", "seconds": "Seconds"}
LEGEND_WIDTH = 90  # characters


def band(runs: Sequence[Run], metric: str, x: str = "step", window: int = 1) -> pd.DataFrame:
    """Return the `mean`, sample `std` and `count` of a metric across runs, indexed by "step" or "seconds".

    Each run is averaged over its last `window` values, then interpolated linearly wherever any run has a value.
    The band covers only the span that they all share. Runs that never logged the metric are left out.
    """
    require_choice("x", x, X_LABELS)
    require_count("window", window)
    tables = [run.metrics.reindex(columns=[x, metric]).dropna() for run in runs]
    curves = [table.groupby(x)[metric].last().rolling(window, min_periods=1).mean() for table in tables if len(table)]
    if not curves:
        return pd.DataFrame(columns=["mean", "std", "count"])
    shared = pd.concat(curves, axis=1, ignore_index=True, sort=True).interpolate("index", limit_area="inside").dropna()
    return pd.DataFrame({"mean": shared.mean(axis=1), "std": shared.std(axis=1), "count": len(curves)})


def figure6(groups: Groups, metric: str = "train/return", x: str = "step", window: int = 1) -> Figure:
    """Draw each group's mean of a column of metrics.csv, with a band of one standard deviation across its seeds."""
    legend_lines = sum(len(textwrap.wrap(f"{label} (10 seeds)", LEGEND_WIDTH)) for label in groups)
    figure = Figure(figsize=(8, 4.2 + 0.25 * legend_lines), layout="constrained")
    axes = figure.subplots()
    for (label, runs), colour in zip(groups.items(), segment_colours(np.arange(len(groups))) / 255, strict=True):
        curve = band(runs, metric, x, window)
        if curve.empty:
            logging.getLogger(__name__).warning("%s is left out: its runs share no span of %s", label, metric)
            continue
        mean, std, count = curve["mean"], curve["std"], curve["count"].iloc[0]
        name = textwrap.fill(f"{label} ({count} seed{'s' * int(count > 1)})", LEGEND_WIDTH)
        axes.plot(curve.index, mean, color=colour, label=name, marker="o" if len(curve) < 10 else None)
        if len(curve) == 1:
            axes.vlines(curve.index, mean - std, mean + std, color=colour, alpha=0.3, linewidth=6)
        else:
            axes.fill_between(curve.index, mean - std, mean + std, color=colour, alpha=0.2, linewidth=0)
    if not axes.lines:
        columns = sorted({column for runs in groups.values() for run in runs for column in run.metrics})
        raise RegrowError(f"no group of runs has a curve of {metric!r}: metrics.csv has {', '.join(columns)}")
    axes.set_xlabel(X_LABELS[x])
    axes.set_ylabel(metric, parse_math=False)
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    for text in figure.legend(loc="outside lower center", frameon=False).get_texts():
        text.set_parse_math(False)
    return figure
