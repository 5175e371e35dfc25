"""What fine-tuning on ten corrected scenes gains on others of their kind.

python scripts/benchmarks/finetuning.py SCENES FOLDER [--holding CLASS] [OVERRIDE ...]

SCENES holds labelled scenes of one kind. With --holding it holds RGB-D frames, as for scenes=nyu, and the kind is
those that show this class, such as bed. Ten lose their labels and go through the editor, where a simulated person
lassos each true segment and marks the structure. The others are held out. Overrides go to
`regrow train experiment=finetune`, which prints the gain. FOLDER keeps the scenes for further runs.
"""

import argparse
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from regrow import io
from regrow.cli.edit import Exporter, parse
from regrow.editor import actions
from regrow.editor.history import History
from regrow.editor.session import Session
from regrow.scenes.datasets.folder import Folder
from regrow.scenes.datasets.nyu import NYU
from regrow.segmentation.pipeline import Segmenter

CORRECTED = 10
RIM = 0.15  # metres
SAME_ROOM = 10  # frames whose numbers differ by no more may show one room


def chosen(path, holding):
    """The scenes to correct, and those to hold out."""
    if holding is None:
        scenes = [entry.load() for entry in Folder(path).entries("test")]
        scenes = [scenes[own] for own in np.random.default_rng(0).permutation(len(scenes))]
        return scenes[:CORRECTED], scenes[CORRECTED:]
    scenes = [scene for entry in NYU(path).entries("test") if holding in (scene := entry.load()).classes.values()]
    last = int(scenes[CORRECTED - 1].name)
    return scenes[:CORRECTED], [scene for scene in scenes if int(scene.name) > last + SAME_ROOM]


def without_rims(scene):
    """NYU's labels leave a rim around each thing, where a person would leave nothing."""
    labelled = scene.instance >= 0
    distances, nearest = KDTree(scene.cloud.xyz[labelled]).query(scene.cloud.xyz)
    instance = np.where(distances < RIM, scene.instance[labelled][nearest], -1)
    return replace(scene, instance=instance, structure=scene.structure[labelled][nearest])


def correct(scene, folder, segmenter):
    io.write_scene(scan := folder / "scans" / f"{scene.name}.npz", scene)
    exporter = Exporter(parse([str(scan), "-o", str(folder / f"{scene.name}.ply")]))
    with closing(History(folder / f"{scene.name}.edits", scan)) as history:
        session = Session(scene.cloud, segmenter, history)
        for number in np.unique(scene.instance[scene.instance >= 0]):
            own = scene.instance == number
            if (voxels := session.display.voxels_of(own[session.display.drawing.rows])).any():
                state, segment = actions.paint(session.state, voxels, None)
                session.commit(actions.mark(state, segment, "wall")[0] if scene.structure[own].mean() > 0.5 else state)
        exporter.export(session, exporter.chosen)


def prepare(corrected, held_out, folder, model):
    segmenter = Segmenter(model)
    for scene in corrected:
        correct(without_rims(scene), folder, segmenter)
    for scene in held_out:
        io.write_scene(folder / "others" / f"{scene.name}.npz", scene)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", type=Path)
    parser.add_argument("folder", type=lambda text: Path(text).absolute())
    parser.add_argument("--holding", metavar="CLASS")
    options, overrides = parser.parse_known_args()
    folder, model = options.folder, dict(word.split("=", 1) for word in overrides).get("init")
    if not (folder / "others").exists():
        prepare(*chosen(options.scenes, options.holding), folder, model)
    data = [f"scenes.path={folder / 'corrected'}", "scenes.validation_share=0", "+scenes@validation_scenes=folder"]
    data += [f"validation_scenes.path={folder / 'others'}", "validation_scenes.validation_share=0"]
    train = [sys.executable, "-m", "regrow", "train", "experiment=finetune", "logger=csv"]
    subprocess.run([*train, *data, *overrides], check=True)
