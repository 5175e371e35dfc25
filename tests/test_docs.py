"""The manual's examples. Those of classification.md and extending.md run in the tests of their subjects."""

import re
import shlex
from pathlib import Path
from unittest.mock import AsyncMock

import numpy as np
import pytest

import regrow
from commands import succeed
from meshes import room_mesh
from regrow.editor.server import Server
from shapes import furnished_room

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))}
FOR_A_SCAN = ("segmenting", "editor", "meshes", "viewer", "naming", "data", "descriptors")
RESEARCH = ("train", "evaluate", "generate", "train-classifier", "evaluate-classifier")


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", PAGES[page].read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def commands(text):
    return [
        shlex.split(line, comments=True) for line in re.findall(r"^(?:regrow|scripts/run) (.*)", text, re.MULTILINE)
    ]


@pytest.fixture
def scans(tmp_path, monkeypatch):
    """A working folder with the files that the examples name."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Server, "serve", AsyncMock(side_effect=KeyboardInterrupt))  # the editor gets Ctrl-C at once
    scene, mesh = furnished_room(density=260), room_mesh(cell=0.2).cloud
    for name in ("room.ply", "room.laz", "scan.ply", "scans/a.pcd"):
        regrow.write(name, scene.cloud, scene.instance)
    for name in ("chair.ply", "mug.pcd"):
        regrow.write(name, scene.cloud.take(scene.instance == 6), scene.instance[scene.instance == 6])
    rows = [f"v {x} {y} {z}" for x, y, z in mesh.xyz] + [f"f {a} {b} {c}" for a, b, c in mesh.faces + 1]
    for name in ("room.obj", "chair.obj"):
        Path(name).write_text("\n".join(rows))
    return scene.cloud.xyz


@pytest.mark.parametrize("page", ["README.md", *(f"{name}.md" for name in FOR_A_SCAN)])
def test_examples_for_a_person_with_a_scan_run(page, scans):
    names, ran = {"regrow": regrow, "np": np, "xyz": scans}, 0
    for language, text in blocks(page):
        if language == "python":
            exec(text, names)
            ran += 1
        for words in commands(text):
            if words[0] not in RESEARCH:
                succeed(*words)
                assert Path(words[words.index("-o") + 1]).exists()
    assert ran


@pytest.mark.parametrize("page", PAGES)
def test_research_commands_compose(page, capsys, tmp_path, monkeypatch):
    """Most would run for minutes. Composing shows that their groups, options and keys exist."""
    monkeypatch.chdir(tmp_path)
    for command, *words in (words for _, text in blocks(page) for words in commands(text) if words[0] in RESEARCH):
        one_job = [word if "[" in word else word.split(",")[0] for word in words if word != "-m"]
        succeed(command, *one_job, "--cfg", "job")
        assert ":" in capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page].read_text(encoding="utf-8")):
        path = PAGES[page].parent / target if target else PAGES[page]
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings], anchor
