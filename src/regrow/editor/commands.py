"""From what the page asks for, as JSON, to an edit of the session."""

from base64 import b64decode
from typing import Any

import numpy as np

from regrow.editor import actions
from regrow.editor.session import Session
from regrow.errors import RegrowError, is_number, require_between


class Command:
    """A request's values, each checked when it is asked for."""

    def __init__(self, session: Session, values: dict[str, Any]) -> None:
        self.session, self.values = session, values

    def run(self) -> int | None:
        """Make and save the edit. Return the segment that the page should choose, if any."""
        session = self.session
        scan, state, history = session.scan, session.state, session.history
        match self.values.get("action"):
            case "undo" | "redo" as action:
                if history.action(history.step + (action == "redo")) is None:
                    raise RegrowError(f"there is nothing to {action}")
                session.go_to(history.step + (1 if action == "redo" else -1))
                return None
            case "frame":
                up = session.up_from(self.segment) if self.text("up") == "floor" else self.text("up")
                session.set_frame(up or None, self.text("unit") or None, bool(self.values.get("anew")))
                return None
            case "suggest names":
                edit: actions.Edit = session.named(state, scan), None
            case "pull" if "elements" in self.values:
                edit = actions.paint(state, self.voxels, None, self.text("name"))
            case "add" if "elements" in self.values:
                edit = actions.paint(state, self.voxels, self.segment)
            case "cut" if "elements" in self.values:
                edit = actions.erase(state, self.voxels, self.segment)
            case "pull":
                edit = actions.pull_out(scan, state, self.voxel, self.text("name"))
            case "add":
                edit = actions.add(scan, state, self.voxel, self.segment)
            case "cut":
                edit = actions.cut(scan, state, self.voxel)
            case "merge":
                edit = actions.merge(state, self.voxel, self.segment)
            case "split":
                edit = actions.split(scan, state, self.segment)
            case "rename":
                edit = actions.rename(state, self.segment, self.text("name"))
            case "mark":
                edit = actions.mark(state, self.segment, self.text("kind"))
            case "check":
                edit = actions.check(state, self.segment)
            case other:
                raise RegrowError(f"there is no action {other!r}")
        session.commit(edit[0])
        return edit[1]

    def text(self, key: str) -> str:
        if not isinstance(value := self.values.get(key, ""), str):
            raise RegrowError(f"{key} must be text")
        return value

    @property
    def segment(self) -> int:
        if not is_number(number := self.values.get("segment"), whole=True) or number not in self.session.state.segments:
            raise RegrowError("that segment is gone")
        return int(number)

    @property
    def voxel(self) -> int:
        """From a click on an element, at a point in the page's frame."""
        display, element, point = self.session.display, self.values.get("element", -1), self.values.get("point")
        require_between("element", element, 0, len(display.labels) - 1)
        if not isinstance(point, list) or len(point) != 3 or not all(is_number(x) and abs(x) <= 2 for x in point):
            raise RegrowError("point must be three numbers")
        return display.voxel_at(element, np.array(point))

    @property
    def voxels(self) -> np.ndarray:
        """From a bit for each element, in Base64."""
        display, text = self.session.display, self.text("elements")
        try:
            bits = np.frombuffer(b64decode(text, validate=True), np.uint8)
        except ValueError:
            bits = np.empty(0, np.uint8)
        if 8 * len(bits) < len(display.labels):
            raise RegrowError("elements must hold a bit for each, in Base64")
        return display.voxels_of(np.unpackbits(bits, count=len(display.labels), bitorder="little").astype(bool))
