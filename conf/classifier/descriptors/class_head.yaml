# What the segmenter takes the segment for. Nothing is learned but its weight, so it holds for other segmenters too.
class_head:
  _target_: class_head
  classes: [
    object, air conditioner, bag, ball, bathtub, bed, bin, blinds, book, box, cabinet, chair, clothes, counter, curtain,
    door, lamp, mirror, paper, person, picture, pillow, plant, range hood, refrigerator, rug, screen, shelf, sink, sofa,
    table, toilet, towel, vase, whiteboard, window,
  ]
  cost: [0.1, 0.0]
  network: {epochs: 0}
