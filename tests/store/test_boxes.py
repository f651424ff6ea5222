"""Properties of boxes and of the changes between coordinates, on the same random cases every time."""

import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image

from lihe.boxes import area, clip, overlaps
from lihe.formats.records import Record
from lihe.formats.turning import upright_box
from lihe.metrics import judge, match
from lihe.photos import Photo
from lihe.rows import Row

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)
sizes = st.tuples(st.integers(1, 20_000), st.integers(1, 20_000))


@st.composite
def boxes(draw, width=24, height=16):
    """In whole pixels and on a small photo, so that they often touch, nest and repeat."""
    x1, y1 = draw(st.integers(0, width - 1)), draw(st.integers(0, height - 1))
    return (x1, y1, draw(st.integers(x1 + 1, width)), draw(st.integers(y1 + 1, height)))


def painted(box):
    pixels = np.zeros((16, 24), dtype=bool)
    pixels[box[1] : box[3], box[0] : box[2]] = True
    return pixels


def said(boxes):
    return Row(image="a.jpg", expression="it", boxes=boxes)


@seeded
@given(boxes(), boxes())
def test_iou_is_the_share_of_pixels_in_both(a, b):
    iou, generalised = (overlaps([a, b], [a, b], generalised=way) for way in (False, True))
    assert iou[0, 1] == iou[1, 0] == pytest.approx((painted(a) & painted(b)).sum() / (painted(a) | painted(b)).sum())
    assert -1 < generalised[0, 1] == generalised[1, 0] <= iou[0, 1]
    assert iou[0, 0] == generalised[0, 0] == 1
    assert area(a) == painted(a).sum()


@seeded
@given(st.tuples(*[st.floats(allow_nan=False)] * 4), sizes)
def test_a_clipped_box_is_inside_and_stays_as_it_is(box, size):
    if clipped := clip(box, size):
        assert 0 <= clipped[0] < clipped[2] <= size[0]
        assert 0 <= clipped[1] < clipped[3] <= size[1]
        assert clip(clipped, size) == clipped
    else:
        spans = [(*sorted(box[axis::2]), size[axis]) for axis in (0, 1)]
        assert any(high <= 0 or low >= side or low == high for low, high, side in spans)


@seeded
@given(st.lists(boxes(), max_size=5), st.lists(boxes(), max_size=5), st.randoms())
def test_matching_is_one_to_one_and_the_truth_is_right_in_any_order(truth, predicted, dice):
    pairs = match(truth, predicted)
    assert len({true for true, _ in pairs}) == len({guess for _, guess in pairs}) == len(pairs)
    assert all(overlaps(truth, predicted)[pair] >= 0.5 for pair in pairs)
    assert judge(truth, said(dice.sample(truth, len(truth)))).right
    assert not judge(truth, said([*truth, (0, 0, 5, 5)])).right


@seeded
@given(st.lists(boxes(), min_size=1, max_size=4), sizes)
def test_scaling_keeps_overlaps_and_can_be_undone(given_boxes, size):
    scaled = Record(1, said(given_boxes), frame=(24, 16)).scaled(size)
    assert np.allclose(overlaps(scaled.row.boxes, scaled.row.boxes), overlaps(given_boxes, given_boxes))
    assert np.allclose(scaled.scaled((24, 16)).row.boxes, given_boxes)


@seeded
@given(boxes(), st.integers(1, 8))
def test_a_box_turns_with_its_pixels(box, turn):
    exif, file = Image.Exif(), io.BytesIO()
    exif[ExifTags.Base.Orientation] = turn
    Image.fromarray(painted(box)).convert("RGB").save(file, "PNG", exif=exif)
    photo = Photo("turned.png", file.getvalue())
    assert photo.pixels().size == photo.size
    assert photo.pixels().getbbox() == upright_box(box, (24, 16), turn)
