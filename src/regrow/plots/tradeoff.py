"""Accuracy against time, from the table of `regrow evaluate-classifier`."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter

from regrow.errors import RegrowError, require_choice
from regrow.io.palette import segment_colours

TIMES = {"measured_ms": "Measured CPU time", "modelled_ms": "Modelled time"}


def read_methods(folder: str | Path) -> pd.DataFrame:
    """The newest table at or below `folder`."""
    folder = Path(folder).expanduser()
    if not (tables := list(folder.rglob("methods.csv"))):
        raise RegrowError(f"{folder.resolve()}: holds no methods.csv: make one with `regrow evaluate-classifier`")
    return pd.read_csv(max(tables, key=lambda path: path.stat().st_mtime))


def accuracy_against_time(table: pd.DataFrame, time: str = "measured_ms") -> Figure:
    """Methods without a time limit are labelled points; each other one is a line through its limits."""
    require_choice("time", time, TIMES)
    figure = Figure(figsize=(9, 6), layout="constrained")
    axes = figure.subplots()
    table = table.dropna(subset=time)
    single, limited = table[table["time_limit"].isna()], table.dropna(subset="time_limit")
    axes.scatter(single[time], single["accuracy"], color="0.45", s=16)
    for name, x, y in zip(single["method"], single[time], single["accuracy"], strict=True):
        label = name.removesuffix(" alone")
        axes.annotate(label, (x, y), (4, -9), textcoords="offset points", color="0.35", fontsize=8, parse_math=False)
    methods = limited.groupby("method", sort=False)
    for (name, rows), colour in zip(methods, segment_colours(np.arange(len(methods))) / 255, strict=True):
        rows = rows.sort_values("time_limit")
        axes.plot(rows[time], rows["accuracy"], marker="o", markersize=4, color=colour, label=name)
    axes.set_xscale("log")
    axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter="{x:g}", minor_formatter=NullFormatter())
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set(xlabel=f"{TIMES[time]} for an object, ms", ylabel="Accuracy")
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    for text in figure.legend(loc="outside lower center", ncols=3, frameon=False).get_texts():
        text.set_parse_math(False)
    return figure
