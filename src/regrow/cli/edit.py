"""`regrow edit`. Its imports wait until the cheaper checks have passed."""

import argparse
import asyncio
import copy
import threading
import warnings
import webbrowser
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from regrow.cli.arguments import Parser
from regrow.cli.jobs import add_outputs, deliver, plan_jobs, report
from regrow.cli.settings import SCAN_FORMATS, add_segmenter, load_segmenter
from regrow.cli.status import say, showing_progress
from regrow.errors import RegrowError, naming, require_between, require_choice
from regrow.progress import progress

if TYPE_CHECKING:
    from regrow.editor.session import Session
    from regrow.result import Segmentation


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = Parser(prog="regrow edit", description="Correct a scan's segments in the browser. Each edit is saved.")
    parser.add_argument("scans", type=Path, nargs=1, metavar="SCAN", help=f"one file: {SCAN_FORMATS}")
    add = parser.add_argument_group("the editor").add_argument
    add("--port", type=int, default=0, help="listen on this port of 127.0.0.1 (default: any free one)")
    add("--no-browser", action="store_true", help="only print the address")
    scenes = "put the labelled scene for experiment=finetune here (default: corrected/ beside OUT)"
    add("--corrected", type=Path, metavar="FOLDER", help=scenes)
    add_outputs(parser)
    add_segmenter(parser)
    return parser.parse(arguments)


def main(arguments: list[str]) -> None:
    options = parse(arguments)
    require_between("--port", options.port, 0, 65_535)
    exporter = Exporter(options)

    from regrow import io
    from regrow.editor.history import History
    from regrow.editor.server import Server, listen

    scan, edits = exporter.scan, exporter.result.with_suffix(".edits")
    with closing(History(edits, scan)) as history, listen(options.port) as listener:
        with showing_progress():
            progress(f"reading {scan.name}")
            cloud, segmenter = io.read(scan), load_segmenter(options)
            from regrow.editor.session import Session

            with naming(scan, "segmented"):
                session = Session(cloud, segmenter, history)
        server = Server(session, exporter, scan.name, listener)

        def started() -> None:
            saved = f"Going on from the edits in {edits}" if session.resumed else f"Each edit is saved in {edits}"
            report(f"Edit {scan.name} at {server.address}\n{saved}. Ctrl-C writes {exporter.result} and stops.")
            if not options.no_browser:  # some browsers return only when they are closed
                threading.Thread(target=webbrowser.open, args=[server.single_use_address], daemon=True).start()

        with suppress(KeyboardInterrupt):
            asyncio.run(server.serve(started))
        if exporter.revision != session.revision:
            say("writing the outputs; Ctrl-C again stops at once, and keeps the edits")
            exporter.export(session, exporter.chosen)


class Exporter:
    """The page chooses among outputs, and never names a file. One that the command did not name is named after OUT."""

    def __init__(self, options: argparse.Namespace) -> None:
        from regrow.cli.outputs import Outputs, beside, is_same_file
        from regrow.io.formats import FORMATS

        if options.scans[0].is_dir():
            raise RegrowError(f"{options.scans[0]}: is a folder, and the editor takes one scan")
        ((self.scan, outputs),) = plan_jobs(options, results=False)[0].items()
        self.options, self.result, self.revision = options, outputs.result, 0
        self.corrected = options.corrected or self.result.parent / "corrected"
        if is_same_file(self.scan, self.result):
            raise RegrowError(f"{self.scan}: the editor never writes into its scan: choose another name for the output")
        if self.corrected.exists() and not self.corrected.is_dir():
            raise RegrowError(f"{self.corrected}: is a file: name a folder for the labelled scene with --corrected")

        self.extras = {
            name: getattr(outputs, name) or getattr(beside(self.result), name) for name in Outputs._fields[1:]
        }
        self.files = {suffix: self.result.with_suffix(suffix) for suffix, own in FORMATS.items() if own.write_result}
        for suffix, path in self.files.items():
            if is_same_file(path, self.scan):
                self.files[suffix] = path.with_stem(f"{path.stem}_edited")
        self.files[self.result.suffix.lower()] = self.result
        self.chosen = {"format": self.result.suffix.lower(), "extras": list(outputs.given())[1:]}
        self.chosen |= {name: getattr(options, name) for name in ("scene", "triangles", "colliders")}

    def choices(self) -> dict[str, Any]:
        from regrow.scene_graph import ENGINES

        files = {suffix: path.name for suffix, path in self.files.items()}
        return {"files": files, "engines": list(ENGINES), "chosen": self.chosen}

    def export(self, session: "Session", chosen: dict[str, Any]) -> str:
        chosen = {name: chosen.get(name) for name in self.chosen}
        require_choice("the format", chosen["format"], list(self.files))
        if not isinstance(chosen["extras"], list) or not isinstance(chosen["colliders"], str | None):
            raise RegrowError("extras must be a list, and colliders text")
        options = copy.copy(self.options)
        vars(options).update({name: path if name in chosen["extras"] else None for name, path in self.extras.items()})
        vars(options).update(triangles=chosen["triangles"], colliders=chosen["colliders"], scene=bool(chosen["scene"]))
        options.output, options.format = self.files[chosen["format"]], None
        jobs, build = plan_jobs(options, results=False)
        with showing_progress(), warnings.catch_warnings(record=True) as caught:
            result = session.result()
            lines = [deliver(self.scan, jobs[self.scan], session.cloud, result, build, options)]
            lines += map(str, list(jobs[self.scan].given().values())[1:])
            if session.history.step > 0:  # the model's own result is no truth to learn from
                lines.append(f"{self._write_scene(session, result)}: the labelled scene, to fine-tune on")
        self.chosen, self.revision = chosen, session.revision
        report(summary := "\n".join([*lines, *(f"warning: {warning.message}" for warning in caught)]))
        return summary

    def _write_scene(self, session: "Session", result: "Segmentation") -> Path:
        """Named by the scan's content too, so that a shared folder holds each scan once, and none displaces another."""
        from regrow import io
        from regrow.io.ownership import writing_file

        path = self.corrected / f"{self.scan.stem}_{session.history.digest[:8]}.npz"
        with writing_file(path, "labelled", self.options.overwrite) as staged:
            io.write_scene(staged, session.scene(result))
        return path
