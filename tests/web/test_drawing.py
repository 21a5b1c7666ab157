import gzip
import hashlib
import re
from base64 import b64decode
from xml.etree import ElementTree

import numpy as np
import pytest
from browsing import HOSTILE

from morphoflux.phantoms import jaw_pair
from morphoflux.report import colours, svg
from morphoflux.report.charts import ticks
from morphoflux.report.likeness import nearest
from morphoflux.report.packing import packed
from morphoflux.report.page import STATIC
from morphoflux.report.surfaces import broad_view, thinned
from morphoflux.surfaces import vertex_areas

# Viénot, Brettel and Mollon's (1999) projections of linear RGB.
DICHROMATS = {
    "protanope": [[0.1124, 0.8876, 0], [0.1124, 0.8876, 0], [0.004, -0.004, 1]],
    "deuteranope": [[0.2928, 0.7072, 0], [0.2928, 0.7072, 0], [-0.0223, 0.0223, 1]],
}


def test_the_vendored_viewer_is_the_one_on_record():
    digest = hashlib.sha256((STATIC / "vendor/niivue.umd.js").read_bytes()).hexdigest()
    assert digest in (STATIC / "vendor/README.md").read_text(encoding="utf-8")


def test_nothing_that_is_inlined_can_end_its_element():
    for path in [*STATIC.rglob("*.js"), *STATIC.rglob("*.txt")]:
        assert not re.search(r"(?i)</script|<!--", path.read_text("utf-8"))


@pytest.mark.parametrize("seed", range(20))
def test_packed_values_come_back_within_half_a_step(seed):
    rng = np.random.default_rng(seed)
    values = (rng.normal(size=300) + rng.normal()) * 10 ** rng.uniform(-4, 4)
    values[:3] = np.nan, 0, np.inf
    kind = [np.uint8, np.uint16][seed % 2]
    found = packed(values.astype(np.float32), kind)
    codes = np.frombuffer(gzip.decompress(b64decode(found["gzip"])), kind)
    back = np.where(
        codes == found["missing"], np.nan, found["low"] + found["step"] * codes
    )
    assert np.isnan(back[[0, 2]]).all()
    assert back[1] == pytest.approx(0, abs=found["step"] * 1e-6)
    assert np.abs(back - values)[3:].max() < 0.52 * found["step"]
    assert found["step"] < 1.02 * np.ptp(np.r_[values[3:], 0]) / np.iinfo(kind).max


@pytest.mark.parametrize("eyes", DICHROMATS)
def test_signs_and_sizes_stay_apart_for_colour_blind_readers(eyes):
    def seen(palette):
        linear = (np.array([colours.rgb(each) for each in palette]) / 255) ** 2.2
        return (linear @ np.transpose(DICHROMATS[eyes])).clip(0, 1) ** (1 / 2.2)

    assert (np.diff(seen(colours.RISING).mean(axis=1)) < -0.05).all()
    for palette in (colours.BLUE_ORANGE, colours.BLUE_RED):
        stops = seen(palette)
        assert np.linalg.norm(stops[:2, None] - stops[3:], axis=2).min() > 0.4


@pytest.mark.parametrize("seed", range(10))
def test_scales_and_axes_hold_their_values_and_have_round_marks(seed):
    top = 10 ** np.random.default_rng(seed).uniform(-4, 5)
    scale = colours.rising("", top)
    assert 0.999 * top <= scale.high < 1.35 * top
    for marks in (scale.ticks, ticks(-top / 3, top)):
        assert len(marks) >= 3
        assert [float(f"{mark:.3g}") for mark in marks] == pytest.approx(marks)


def test_a_thinned_surface_keeps_its_shape():
    jaw = jaw_pair().right
    fewer, kept = thinned(jaw, 2500)
    assert 1200 < len(fewer.vertices) < 3000 < len(jaw.vertices)
    assert np.array_equal(fewer.vertices, jaw.vertices[kept])
    assert vertex_areas(fewer).sum() == pytest.approx(vertex_areas(jaw).sum(), rel=0.05)


def test_a_view_is_never_a_mirror_image():
    for seed in range(3):
        assert np.linalg.det(broad_view(jaw_pair(seed=seed).left)) == pytest.approx(1)


def test_words_stay_text_in_a_figure():
    words = f'{HOSTILE} & "\x07'
    figure = ElementTree.fromstring(svg.document(words, 9, svg.text(0, 0, words)))
    assert figure[1].text == figure.get("aria-label") == words.replace("\x07", "�")


def test_a_case_is_not_its_own_match_even_among_equals():
    table = {"id": [*"abc"], "a": [0, 0, 2], "b": [0, 0, 1], "c": [2, 1, 0]}
    assert nearest(table)["b"] == [("a", 0), ("c", 1)]
