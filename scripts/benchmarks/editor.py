"""The time from a click in the editor to the redrawn picture, in headless Chromium without a graphics card.

python scripts/benchmarks/editor.py FOLDER [--points N ...] [OPTION of regrow edit ...]

The scans are those of scale.py, and are kept in FOLDER. Each click pulls out a thing at a random place on an object.
The clock runs from the button's release until the new frame can be read back. CPU time is that of the server and the
browser together, and is the figure to go by on a busy machine.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from scale import write_dense

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from browser import chromium

CLICKS = 20
SETTLED = "renderer && !state.flight && !frameRequested && !connection.waiting"
PLACES = """(() => {
  const [project, ownerAt, found] = [camera.projection(), renderer.owners(0, 0, 9999, 9999), []];
  for (let own = 0; own < scan.count; own += 7) {
    const [x, y] = project(scan.centre(own));
    const free = x > 220 && x < camera.canvas.clientWidth - 310 && y > 60 && y < camera.canvas.clientHeight - 130;
    if (free && ownerAt(x, y) === own && scan.segmentOf(own).kind === "object") found.push([x, y]);
  }
  return found;
})()"""
CLOCK = """window.timed = new Promise((done) => {
  let [released, answered] = [0, 0];
  addEventListener("pointerup", (event) => (released = event.timeStamp), { once: true });
  const revision = scan.revision;
  mode.refreshed = () => {
    answered = performance.now();
    showControls();
  };
  mode.drawn = () => {
    if (scan.revision === revision) return;
    renderer.gl.readPixels(0, 0, 1, 1, renderer.gl.RGBA, renderer.gl.UNSIGNED_BYTE, new Uint8Array(4));
    done([answered - released, performance.now() - released]);
  };
}), 0"""


@contextmanager
def editor(scan, output, options):
    """Yield a browser's page and the address of `regrow edit`."""
    command = [sys.executable, "-m", "regrow", "edit", scan, "-o", output, "--no-browser", *options]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server,
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile,
    ):
        try:
            address = re.search(r"http\S+", server.stdout.readline())[0]
            with chromium(profile) as page:
                yield page, address
        finally:
            server.kill()


def cpu_seconds(process):
    """Of all that descend from a process."""
    ticks, seconds = 0, 0.0
    for children in Path(f"/proc/{process}/task").glob("*/children"):
        with suppress(OSError):  # it has ended
            for child in children.read_text().split():
                ticks += sum(map(int, Path(f"/proc/{child}/stat").read_text().rpartition(")")[2].split()[11:13]))
                seconds += cpu_seconds(child)
    return seconds + ticks / os.sysconf("SC_CLK_TCK")


def click_times(page):
    """Seconds until the answer is in, until it is drawn, and of CPU. A click that the editor refuses draws nothing."""
    page.until(SETTLED)
    page.click("#pull")
    left, places, times = page.box("#view")["x"], page.evaluate(PLACES), []
    for x, y in np.random.default_rng(0).permutation(places)[:CLICKS]:
        page.evaluate(CLOCK)
        before = cpu_seconds(os.getpid())
        page.click((left + x, y))
        page.evaluate("connection.queue.then(() => 0)")
        page.until(SETTLED)
        if timed := page.evaluate("Promise.race([timed, null])"):
            times.append([*np.divide(timed, 1000), cpu_seconds(os.getpid()) - before])
    return np.array(times)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--points", type=int, nargs="*", default=[1_000_000, 10_000_000])
    options, settings = parser.parse_known_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    print("| Points | Clicks | Answered, median s | Redrawn, median s | Redrawn, worst s | CPU, median s |")
    print("|---" * 6 + "|")
    for points in options.points:
        if not (path := options.folder / f"room_{points}.ply").exists():
            write_dense(path, points)
        with (
            tempfile.TemporaryDirectory() as folder,
            editor(path, Path(folder, "out.ply"), settings) as (page, address),
        ):
            page.open(address, 1280, 800)
            answered, redrawn, cpu = click_times(page).T
        figures = np.median(answered), np.median(redrawn), redrawn.max(), np.median(cpu)
        print(f"| {points:,} | {len(redrawn)} |", *(f"{value:.2f} |" for value in figures), flush=True)
