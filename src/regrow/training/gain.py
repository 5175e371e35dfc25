"""How much better a run has made the model that it started from, on scenes that neither has learned from."""

import pandas as pd

from regrow.evaluation.bootstrap import ENOUGH_SEEDS, LEVEL, difference_interval
from regrow.evaluation.metrics import METRICS
from regrow.evaluation.scoring import write_scores
from regrow.training.run_folder import RunFolder

REPORTED = ("object_pq", "object_miou")


def report_gain(run: RunFolder, after: pd.DataFrame, seen: list[bool]) -> str:
    """Write each held-out scene's scores before and after, and sum them up. `seen` marks the other rows."""
    before = pd.read_csv(run.scores_before).drop(columns="scene")
    if len(before) != len(after):
        return "The validation scenes have changed since the run began, so the gain is not known"
    held_out = [not own for own in seen]
    before, after = before.set_axis(after.index)[held_out], after[held_out]
    if after.empty:
        return "No scene was held out, so the gain is not known: it takes two scenes and a validation_share above 0"
    tables = {"before": before, "after": after}
    write_scores(
        run.gain, pd.DataFrame({f"{key}_{when}": own[key] for key in REPORTED for when, own in tables.items()})
    )

    lines = [f"On {len(after)} held-out scene{'s' * (len(after) != 1)} ({run.gain}):"]
    gains = {key: difference_interval(after[[key]], before[[key]]) for key in REPORTED}
    for key, gain in gains.items():
        interval = f", {LEVEL:.0%} interval {gain.low:+.3f} to {gain.high:+.3f}" * (len(after) >= ENOUGH_SEEDS)
        lines.append(
            f"  {METRICS[key]} {before[key].mean():.3f} to {after[key].mean():.3f}: {gain.mean:+.3f}{interval}"
        )
    if not gains["object_pq"].mean > 0:
        lines.append("  That is no better than the model that it started from.")
    if len(after) < ENOUGH_SEEDS:
        lines.append(f"  So few scenes give only a hint: an interval takes {ENOUGH_SEEDS}.")
    return "\n".join(lines)
