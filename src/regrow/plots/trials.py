"""The result of a hyperparameter search."""

import math

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

COLUMNS = 4
WIDE_RANGE = 20  # the ratio of a setting's ends from which its axis is logarithmic


def search_figure(trials: pd.DataFrame) -> Figure:
    """Draw a search's trials.csv: the reward in the order of the trials, and against each setting that was searched."""
    trials = trials.dropna(subset="reward").sort_values("trial")
    best = trials["reward"].to_numpy().argmax()
    shown = ["trial", *trials.columns.drop(["trial", "reward", "folder"])]
    rows, columns = math.ceil(len(shown) / COLUMNS), min(len(shown), COLUMNS)
    figure = Figure(figsize=(3 * columns + 0.5, 2.6 * rows + 0.4), layout="constrained")
    panels = figure.subplots(rows, columns, sharey=True, squeeze=False).ravel()
    for axes, name in zip(panels, shown, strict=False):
        _scatter(axes, trials[name], trials["reward"], best)
        axes.set_xlabel(name, parse_math=False)
    for axes in panels[len(shown) :]:
        axes.remove()
    panels[0].step(trials["trial"], trials["reward"].cummax(), where="post", color="C1", linewidth=1)
    figure.supylabel("Final validation reward", fontsize="medium")
    figure.suptitle(f"Best of {len(trials)}: trial {trials['trial'].iloc[best]}, reward {trials['reward'].max():.3f}")
    return figure


def _scatter(axes: Axes, values: pd.Series, rewards: pd.Series, best: int) -> None:
    if values.dtype.kind not in "if":
        codes, names = pd.factorize(values.map(str), sort=True)
        axes.set_xticks(range(len(names)), names, parse_math=False)
        values = pd.Series(codes)
    elif values.name != "trial" and values.max() >= WIDE_RANGE * values.min() > 0:
        axes.set_xscale("log")
    else:
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=values.dtype.kind == "i"))
    axes.scatter(values, rewards, s=18, alpha=0.7)
    axes.scatter(values.iloc[best], rewards.iloc[best], s=130, marker="*", color="C1", zorder=3)
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
