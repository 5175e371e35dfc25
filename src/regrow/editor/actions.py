"""The edits. Each takes a state, and returns the next one and the segment to show.

A click moves only the piece that it points at. What else the hints would change is left as the person last saw it.
"""

import re
from dataclasses import replace

import numpy as np

from regrow.cloud import KINDS, NONE, OBJECT
from regrow.editor.state import Segment, State
from regrow.errors import RegrowError, require_choice
from regrow.segmentation.correction import CorrectableScan

Edit = tuple[State, int | None]
NEW = -2  # the thing that is no segment yet
CONTEXT = 1.5  # metres within which earlier clicks on other segments are hints too
MOST = 0.85  # of a segment: a piece that holds more is that segment again
OFF_CENTRE = 0.7  # metres from the middle of a segment
LONGEST_NAME = 60


def pull_out(scan: CorrectableScan, state: State, voxel: int, name: str = "") -> Edit:
    """Make an object of the thing at a voxel. It may take from any segment that no person has checked.

    The model may find that the thing is all of the clicked segment. A click near the middle then accepts that, and one
    far from it, or a second one, takes a part.
    """
    source = state.labels == (segment := int(state.labels[voxel]))
    free = source | ~np.isin(state.labels, [number for number, own in state.segments.items() if own.checked])
    piece = _piece(scan, state, voxel, NEW) & free
    if segment != NONE and (piece & source).sum() > MOST * source.sum() and not _is_clicked(state, segment, voxel):
        anchored, own = _anchored(scan, state, segment, voxel, away=False), state.segments[segment]
        if _distances(scan, np.array(anchored.clicks[-1:]), voxel)[0] > OFF_CENTRE:
            state, piece = anchored, _piece(scan, anchored, voxel, NEW) & free
        elif own.checked or own.kind != KINDS[OBJECT]:
            parts = _parts(scan, state, segment)
            piece = parts == parts[voxel]
        else:
            state = rename(state, segment, name)[0] if name.strip() else state
            return paint(_clicked(state, voxel).changed(segment, checked=True), piece, segment, action="pull out")
    return paint(_clicked(state, voxel), piece, None, name, action="pull out")


def add(scan: CorrectableScan, state: State, voxel: int, segment: int) -> Edit:
    """Give a segment the piece at a voxel."""
    if state.labels[voxel] == segment:
        raise RegrowError("that is part of it already")
    state = _anchored(scan, state, segment, voxel, away=False)
    piece = _piece(scan, state, voxel, segment) & (state.labels == state.labels[voxel])
    return paint(_clicked(state, voxel), piece, segment, action="add")


def cut(scan: CorrectableScan, state: State, voxel: int) -> Edit:
    """Take the piece at a voxel from its segment.

    It joins the neighbour that it is part of, or goes back to where a person pulled it from, or else stands alone.
    """
    if (segment := int(state.labels[voxel])) == NONE:
        raise RegrowError("that is in no segment")
    state = _anchored(scan, state, segment, voxel, away=True)
    thing, own = _piece(scan, state, voxel, NEW), state.labels == segment
    others = np.bincount(state.labels[thing & ~own & (state.labels != NONE)], minlength=1)
    home = int(np.bincount(state.labels[scan.labels == scan.labels[voxel]] + 1).argmax()) - 1
    if others.max() > (thing & own).sum():
        heir = int(others.argmax())
    elif state.segments[segment].checked and home not in (segment, NONE) and scan.labels[voxel] != NONE:
        heir = home
    else:
        heir = state.number_for(own)
    return replace(_clicked(state, voxel).moved(thing & own, heir), action="cut"), segment


def paint(state: State, voxels: np.ndarray, segment: int | None, name: str = "", action: str = "lasso") -> Edit:
    """Give the voxels of a mask to a segment, or to a new object."""
    if not voxels.any():
        raise RegrowError("there is nothing to take there")
    segment = state.number_for(voxels) if segment is None else segment
    return replace(state.moved(voxels, segment, Segment(name=clean_name(name))), action=action), segment


def erase(state: State, voxels: np.ndarray, segment: int) -> Edit:
    """Make the segment's voxels within a mask an object of their own."""
    return paint(state, voxels & (state.labels == segment), None)[0], segment


def merge(state: State, voxel: int, segment: int) -> Edit:
    """The segment at a voxel joins the given one, which takes its name if it has none."""
    if (other := int(state.labels[voxel])) in (segment, NONE):
        raise RegrowError("that is in no segment: use Add" if other == NONE else "that is part of it already")
    ours, theirs = state.segments[segment], state.segments[other]
    if not ours.name and ours.kind == theirs.kind:
        state = state.changed(segment, name=theirs.name, name_confidence=theirs.name_confidence)
    return replace(state.moved(state.labels == other, segment), action="merge"), segment


def split(scan: CorrectableScan, state: State, segment: int) -> Edit:
    labels = _parts(scan, state, segment)
    parts = np.unique(labels[state.labels == segment])
    kinds, confidences = scan.describe(labels)
    for part in parts[parts != segment]:
        state = state.moved(
            labels == part,
            state.number_for(labels == part),
            Segment(kinds[part], "", float(confidences[part]), None, False),
        )
    return replace(
        state.changed(segment, confidence=float(confidences[segment]), checked=False), action="split"
    ), segment


def rename(state: State, segment: int, name: str) -> Edit:
    """The name of a kind marks the segment as that."""
    if (name := clean_name(name)).lower() in KINDS:
        return mark(state, segment, name.lower())
    kind = KINDS[OBJECT] if name else state.segments[segment].kind
    return replace(state.changed(segment, kind=kind, name=name, name_confidence=None), action="rename"), segment


def mark(state: State, segment: int, kind: str) -> Edit:
    require_choice("the kind", kind, KINDS)
    return replace(state.changed(segment, kind=kind, name="", name_confidence=None), action=f"mark as {kind}"), segment


def check(state: State, segment: int) -> Edit:
    """Say that a segment is right, or take that back."""
    return replace(state.changed(segment, checked=not state.segments[segment].checked), action="check"), segment


def clean_name(name: str) -> str:
    """One line, without the number that tells the segments of one name apart."""
    name = " ".join("".join(letter if letter.isprintable() else " " for letter in name).split())
    if len(name) > LONGEST_NAME:
        raise RegrowError(f"a name may have at most {LONGEST_NAME} letters")
    return re.sub(r"_\d+$", "", name)


def _clicked(state: State, voxel: int) -> State:
    return replace(state, clicks=(*(click for click in state.clicks if click != voxel), voxel))


def _is_clicked(state: State, segment: int, apart_from: int) -> bool:
    return any(state.labels[click] == segment and click != apart_from for click in state.clicks)


def _parts(scan: CorrectableScan, state: State, segment: int) -> np.ndarray:
    if np.array_equal(labels := scan.split(state.labels, segment), state.labels):
        raise RegrowError("the model sees no parts in it: use the lasso")
    return labels


def _distances(scan: CorrectableScan, voxels: np.ndarray, voxel: int) -> np.ndarray:
    """In metres."""
    centres = scan.nodes.partition.grid.centres
    return np.asarray(np.linalg.norm(centres[voxels] - centres[voxel], axis=1))


def _anchored(scan: CorrectableScan, state: State, segment: int, voxel: int, away: bool) -> State:
    """A segment that nobody has clicked gets a click in its middle, or in that of its half `away` from the voxel."""
    if _is_clicked(state, segment, voxel):
        return state
    own = np.flatnonzero(state.labels == segment)
    if away:
        own = own[(distances := _distances(scan, own, voxel)) >= np.median(distances)]
    return _clicked(state, int(own[np.linalg.norm(scan.xyz[own] - np.median(scan.xyz[own], axis=0), axis=1).argmin()]))


def _piece(scan: CorrectableScan, state: State, voxel: int, thing: int) -> np.ndarray:
    """The mask of the voxels that go with one, if that is of this thing and earlier clicks are of their segments."""
    clicks = np.array(state.clicks, int)
    involved = np.isin(state.labels[clicks], (thing, state.labels[voxel]))
    clicks = clicks[involved | (_distances(scan, clicks, voxel) < CONTEXT)]
    hints = [*zip(clicks.tolist(), state.labels[clicks].tolist(), strict=True), (voxel, thing)]
    labels = scan.hinted(state.labels, hints, focus=voxel)
    return np.asarray(labels == labels[voxel])
