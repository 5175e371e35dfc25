"""What fine-tuning on ten corrected scenes gains on others of their kind.

python scripts/benchmarks/finetuning.py SCENES FOLDER [OVERRIDE ...]

SCENES holds labelled NPZ files of one kind. The first ten lose their labels and go through the editor, where a
simulated person lassos each true segment and marks the structure. The others are held out. Overrides go to
`regrow train experiment=finetune`, which prints the gain.
"""

import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np

from regrow.cli.edit import Exporter, parse
from regrow.editor import actions
from regrow.editor.history import History
from regrow.editor.session import Session
from regrow.io import read_scene
from regrow.segmentation.pipeline import Segmenter

CORRECTED = 10


def correct(path, folder, segmenter):
    scene, exporter = read_scene(path), Exporter(parse([str(path), "-o", str(folder / f"{path.stem}.ply")]))
    with closing(History(folder / f"{path.stem}.edits", path)) as history:
        session = Session(scene.cloud, segmenter, history)
        for number in np.unique(scene.instance[scene.instance >= 0]):
            own = scene.instance == number
            if (voxels := session.display.voxels_of(own[session.display.drawing.rows])).any():
                state, segment = actions.paint(session.state, voxels, None)
                session.commit(actions.mark(state, segment, "wall")[0] if scene.structure[own].mean() > 0.5 else state)
        exporter.export(session, exporter.chosen)


if __name__ == "__main__":
    scenes, folder, overrides = sorted(Path(sys.argv[1]).glob("*.npz")), Path(sys.argv[2]).absolute(), sys.argv[3:]
    if not (others := folder / "others").exists():
        segmenter = Segmenter(dict(word.split("=", 1) for word in overrides).get("init"))
        for path in scenes[:CORRECTED]:
            correct(path, folder, segmenter)
        others.mkdir()
        for path in scenes[CORRECTED:]:
            shutil.copy(path, others)
    data = [f"scenes.path='{folder / 'corrected'}'", "scenes.validation_share=0", "+scenes@validation_scenes=folder"]
    data += [f"validation_scenes.path='{others}'", "validation_scenes.validation_share=0"]
    train = [sys.executable, "-m", "regrow", "train", "experiment=finetune", "logger=csv"]
    subprocess.run([*train, *data, *overrides], check=True)
