# Virtually scanned rooms and tables. Needs the `scanner` and `physics` extras. See docs/generator.md.
_target_: scans
train: 2600
validation: 80
test: 40
seed: 0
shares:
  phone: 0.2  # depth frames fused into a coloured mesh
  headset: 0.11  # a coarse mesh without colour
  frame: 0.08  # one Kinect frame with its holes filled
  laser: 0.12  # laser stations
  # The rest have plainer rooms and an even light.
  room: 0.17  # a whole room, from laser stations or a handheld depth camera
  view: 0.02  # one depth-camera view of a part of a room
  table: 0.19  # one depth-camera view of things on a table
  sparse: 0.11  # sampled by area, with true normals and hidden faces
catalogue: /usr/share/sweethome3d/furniture  # a .sh3f file or a folder of them; null for procedural pieces only
procedural: 0.35  # the share of procedural pieces where the catalogue could serve
clutter: [0.4, 1.7]  # scales the number of things in a room
least_objects: 2  # a scan that shows fewer, of at least 20 points each, is drawn again
stations: [1, 5]
handheld: 0.25  # the share of rooms scanned with a depth camera
incomplete: 0.4  # the share of rooms that are cropped, or lack their ceiling, floor or some walls
colour: 0.7  # the share of rooms, views and tables with colour
normals: 0.15  # and with normals
thinned: 0.15  # the share of room, phone and laser scans that keep only 7,000 to 50,000 points
