import numpy as np
from scipy.spatial.distance import pdist

from regrow.io.palette import segment_colours


def test_hundreds_of_ids_differ_and_the_first_dozen_clearly():
    colours = segment_colours(np.arange(-1, 512))
    assert colours.dtype == np.uint8
    assert pdist(colours).min() > 0
    assert pdist(colours[:13]).min() > 70


def test_a_colour_depends_on_its_id_alone():
    assert segment_colours(np.array([1, -1, 512], np.int16)).tolist() == [[245, 130, 49], [200] * 3, [67, 99, 216]]
