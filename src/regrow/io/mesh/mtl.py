"""The material libraries of an OBJ: each material's colour, opacity and colour texture."""

import codecs
import math
import os
import re
import warnings
from functools import cache, partial
from pathlib import Path
from typing import Any

from regrow.cloud import Material, Texture
from regrow.io.mesh.colours import CLAMP
from regrow.io.mesh.images import find_side_file, leave_out, load_image

NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
OPTION = re.compile(
    rf"-(?:(o|s|t|mm|bm|boost|texres)((?:\s+{NUMBER}(?=\s)){{1,3}})|(clamp|blendu|blendv|cc|imfchan|type)\s+(\S+))\s+"
)
UNDEFINED = (b"", b"(null)", b"none", b"default")  # what exporters write for no material

Statements = dict[bytes, bytes]


def read_materials(mesh: Path, libraries: list[bytes], names: list[bytes]) -> tuple[Material, ...]:
    """The materials of these names. Without names, a library's only material, if there is just one."""
    defined: dict[bytes, tuple[Path, Statements]] = {}
    all_found = bool(libraries)
    for line in map(os.fsdecode, libraries):
        # The standard parts names with spaces, and people put spaces in names.
        for library in [line] if find_side_file(mesh, line) else re.split(r"(?i)(?<=\.mtl)\s+(?=[^\s#])", line):
            if path := _find_library(mesh, library):
                defined |= {name: (path, statements) for name, statements in _parse(path.read_bytes()).items()}
            else:
                all_found = False
    load, materials = cache(partial(load_image, mesh)), []
    for name in names or (list(defined) if len(defined) == 1 else []):
        shown = name.decode(errors="replace")
        if name not in defined and all_found and name.lower() not in UNDEFINED:
            leave_out(mesh, f"the material {shown!r} is in none of its libraries")
        path, statements = defined.get(name, (mesh, {}))
        texture = None
        if statements.get(b"map_kd"):
            image_name, sampler, transform = _texture_options(os.fsdecode(statements[b"map_kd"]))
            if image := load(image_name, path):
                texture = Texture(image, 0, sampler, transform)
        materials.append(Material(shown, _colour(statements, texture is not None), texture))
    return tuple(materials)


def _find_library(mesh: Path, name: str) -> Path | None:
    """People rename an OBJ and its library together, which leaves the old name inside."""
    if path := find_side_file(mesh, name) or find_side_file(mesh, name.split(" #")[0]):
        return path
    problem = f"the material library {name!r} was not found"
    if path := find_side_file(mesh, f"{mesh.stem}.mtl"):
        warnings.warn(f"{mesh}: {problem}, so {path.name!r} is used", stacklevel=2)
    else:
        leave_out(mesh, problem)
    return path


def _parse(content: bytes) -> dict[bytes, Statements]:
    materials: dict[bytes, Statements] = {}
    current: Statements = {}
    for line in content.removeprefix(codecs.BOM_UTF8).splitlines():
        keyword, rest, *_ = [*line.strip().split(maxsplit=1), b"", b""]
        if keyword.lower() == b"newmtl":
            current = materials[rest] = {}
        else:
            current[keyword.lower()] = rest
    return materials


def _numbers(text: str) -> list[float]:
    return [number for number in map(float, re.findall(NUMBER, text.split("#")[0])) if math.isfinite(number)]


def _colour(statements: Statements, textured: bool) -> tuple[float, ...]:
    """As in Blender, Kd is linear and a texture takes its place: exporters leave it grey or black beside one."""
    diffuse, opacity = (_numbers(os.fsdecode(statements.get(key, b""))) for key in (b"kd", b"d"))
    rgb = (diffuse * 3)[:3] if diffuse and not textured else [1.0] * 3
    return tuple(min(max(value, 0.0), 1.0) for value in (*rgb, opacity[0] if opacity and opacity[0] > 0 else 1.0))


def _texture_options(text: str) -> tuple[str, dict[str, int], dict[str, Any]]:
    """The file's name, and the options before it as glTF's sampler and transform."""
    options = {}
    while match := OPTION.match(text):
        options[match[1] or match[3]], text = match[2] or match[4], text[match.end() :]
    width, height, *_ = [*_numbers(options.get("s", "")), 1.0, 1.0]
    left, bottom, *_ = [*_numbers(options.get("o", "")), 0.0, 0.0]
    sampler = {"wrapS": CLAMP, "wrapT": CLAMP} if options.get("clamp") == "on" else {}
    moved = (width, height, left, bottom) != (1, 1, 0, 0)
    return text, sampler, {"scale": [width, height], "offset": [left, 1 - height - bottom]} if moved else {}
