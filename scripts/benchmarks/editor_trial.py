"""Free the six chairs of a headset's scan from their table, name them, and export a GLB, as a new user would.

python scripts/benchmarks/editor_trial.py scans/quest_meeting_room.ply FOLDER [OPTION of regrow edit ...]

It does so by mouse on a desktop and by touch at a phone's size, counts the clicks, and leaves screenshots in FOLDER.
The simulated person pulls out each chair at its back, and cuts off what it shows of the table or far from there.
"""

import shutil
import sys
from pathlib import Path

import numpy as np
from editor import SETTLED, editor

import regrow
from regrow.geometry.mesh_points import sample_faces
from regrow.objects import measure
from regrow.segmentation.labelled import labelled_result

# In the scan's coordinates, where y is up.
BACKS = [(-0.85, 0.83, -1.83), (-0.69, 0.74, -1.28), (-0.09, 0.85, -2.77), (0.01, 0.78, -0.14)]
BACKS += [(0.92, 0.78, -1.85), (0.92, 0.79, -1.2)]
TABLE, TOP = (0.01, 0.69, -1.49), np.array([(-0.5, 0.62, -2.5), (0.6, 0.8, -0.6)])  # its middle, and the box of its top
REACH, MOST_CUTS = 0.65, 3  # metres in plan from a chair's back; for each chair
SCREENS = {"desktop": (1280, 800, False), "phone": (390, 720, True)}
IN_VIEW = """(() => {
  const [project, ownerAt, found] = [camera.projection(), renderer.owners(0, 0, 9999, 9999), []];
  for (let own = 0; own < scan.count; own++) {
    const [x, y] = project(scan.centre(own));
    if (ownerAt(x, y) === own && scan.segmentOf(own) === state.chosen) found.push(scan.centre(own));
  }
  return found;
})()"""


def on_the_top(xyz):
    return ((xyz > TOP[0]) & (xyz < TOP[1])).all(axis=1)


class Person:
    def __init__(self, page, phone):
        self.page, self.phone, self.clicks = page, phone, 0
        self.origin, self.axes = map(np.array, page.evaluate("[scan.origin, scan.axes]"))

    def on_screen(self, xyz):
        self.page.until(SETTLED)
        x, y, _ = self.page.evaluate(f"camera.projection()({((xyz - self.origin) @ self.axes).tolist()})")
        return np.array([x + self.page.box("#view")["x"], y])

    def click(self, target):
        place = target if isinstance(target, str) else self.on_screen(target)
        self.page.evaluate("window.clicked = new Promise((done) => addEventListener('click', done, {once: true})), 0")
        (self.page.tap if self.phone else self.page.click)(place)
        self.page.evaluate("clicked.then(() => 0)")
        self.page.until(SETTLED)
        self.clicks += 1

    def look_down_on(self, xyz):
        """One gesture zooms in, and one tilts the view."""
        middle = self.on_screen(xyz)
        if self.phone:
            self.page.touch(*[middle + np.array([[-gap, 0], [gap, 0]]) for gap in (30, 45, 60)])
            self.page.touch([middle], [middle + np.array([0, 70])])
        else:
            self.page.mouse("mouseWheel", middle, deltaX=0, deltaY=-330)
            self.page.drag(middle, middle + np.array([0, 70]))

    def too_far(self, back):
        """A place well within what the chosen segment shows on the table or beyond a chair's reach, if that is much."""
        xyz = np.reshape(self.page.evaluate(IN_VIEW), (-1, 3)) @ np.linalg.inv(self.axes) + self.origin
        far = xyz[on_the_top(xyz) | (np.linalg.norm((xyz - back)[:, ::2], axis=1) > REACH)]
        return far[np.linalg.norm(far - far.mean(axis=0), axis=1).argmin()] if len(far) > len(xyz) / 10 else None


def free_the_chairs(person, screenshot):
    screenshot("opened")
    person.look_down_on(TABLE)
    person.click("#pull")
    person.click("#new-name")
    person.page.send("Input.insertText", text="chair")
    person.page.press("Enter")
    for back in BACKS:
        person.click(back)
        cuts = 0
        while cuts < MOST_CUTS and (place := person.too_far(back)) is not None:
            if not cuts:
                person.click("#cut")
            person.click(place)
            cuts += 1
        if cuts and back is not BACKS[-1]:
            person.click("#pull")
    screenshot("corrected")
    person.click("#open-export")
    person.click("#export")
    screenshot("exported")


def trial(scan, folder, settings, width, height, phone):
    def screenshot(name):
        page.until(SETTLED)
        (folder / f"{name}.png").write_bytes(page.png())

    shutil.rmtree(folder, ignore_errors=True)
    with editor(scan, folder / "room.glb", settings) as (page, address):
        page.open(address, width, height, phone)
        free_the_chairs(person := Person(page, phone), screenshot)
    cloud, result = labelled_result(regrow.read(folder / "room.glb"), up="y", unit="m")
    print(f"{folder.name}: {person.clicks} clicks, 2 gestures for the view, and one word typed")
    for name, size in zip(result.names, measure(cloud, result).sizes, strict=True):
        if name.startswith("chair"):
            print("  {}: {:.2f} x {:.2f} x {:.2f} m".format(name, *size))
    xyz, faces, _ = sample_faces(cloud.xyz, cloud.faces, 200_000)
    taken = np.char.startswith([*result.names, ""], "chair")[result.face_labels[faces[on_the_top(xyz)]]]
    print(f"  the chairs hold {taken.mean():.1%} of the table's top")


if __name__ == "__main__":
    for name, screen in SCREENS.items():
        trial(sys.argv[1], Path(sys.argv[2], name), sys.argv[3:], *screen)
