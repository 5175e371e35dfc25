"""An orbitable view of an episode in progress. It needs plotly, from the `notebooks` extra."""

import html
from typing import Any

import gymnasium
import numpy as np

from regrow.cloud import NONE
from regrow.errors import import_extra
from regrow.io.palette import segment_colours

MAX_SHOWN = 30_000  # points, which a browser still turns smoothly


def episode_view(env: gymnasium.Env[Any, Any], title: str = "") -> Any:
    """Return a plotly figure of the registered environment, with one trace per region and the newest one bold.

    Hovering over a point gives its position in [-1, 1]³, which is how the paper's action names a seed.
    """
    plotly = import_extra("plotly.graph_objects", "notebooks")
    vector = env.get_wrapper_attr("vector")
    scene, labels = vector.episodes.scene[0], vector.labels()
    xyz, (low, high) = vector.graph.xyz[vector.graph.scene_nodes()[scene]], vector.graph.bounds[scene]
    positions = (2 * xyz - low - high) / np.maximum(high - low, 1e-20)
    shown = np.random.default_rng(0).permutation(len(xyz)) < MAX_SHOWN

    figure = plotly.Figure()
    regions, sizes = np.unique(labels, return_counts=True)
    for region, size, (red, green, blue) in zip(regions, sizes, segment_colours(regions), strict=True):
        rows = shown & (labels == region)
        figure.add_scatter3d(
            **dict(zip("xyz", xyz[rows].T, strict=True)),
            name=f"{'unsegmented' if region == NONE else f'region {region}'}: {size:,}",
            mode="markers",
            marker={"color": f"rgb({red},{green},{blue})", "size": 3 if NONE < region == regions[-1] else 1.5},
            customdata=positions[rows],
            hovertemplate="%{customdata[0]:.2f}, %{customdata[1]:.2f}, %{customdata[2]:.2f}",
        )
    return figure.update_layout(
        title=html.escape(title, quote=False),
        template="plotly_white",
        scene_aspectmode="data",
        legend_itemsizing="constant",
        margin={"l": 0, "r": 0, "t": 40, "b": 0},
        height=500,
    )
