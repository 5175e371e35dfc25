import numpy as np
import pandas as pd

from regrow.evaluation.scoring import write_scores
from regrow.training.gain import report_gain
from regrow.training.run_folder import RunFolder


def test_the_gain_is_paired_and_leaves_out_scenes_that_were_trained_on(tmp_path):
    run, values = RunFolder(tmp_path), np.linspace(0.1, 0.7, 7)
    before = pd.DataFrame({"object_pq": values, "object_miou": values}, pd.Index(list("0123456"), name="scene"))
    write_scores(run.scores_before, before)
    after = before + 0.1
    after.iloc[-2:] = 1
    text = report_gain(run, after, [False] * 5 + [True] * 2)
    assert "On 5 held-out scenes" in text and "Object PQ 0.300 to 0.400: +0.100, 95% interval +0.100 to +0.100" in text
    assert pd.read_csv(run.gain)["scene"].tolist() == [0, 1, 2, 3, 4]
    text = report_gain(run, before - 0.1, [False] + [True] * 6)
    assert "no better" in text and "only a hint" in text and "interval +" not in text
    assert report_gain(run, after, [True] * 7).startswith("No scene was held out")
