"""Each kind of report, opened from its file. Places are judged by their pixels."""

import csv
import html
from xml.etree import ElementTree

import numpy as np
import pytest
from browsing import HOSTILE, bluish, middle, pixels, press, purple, reddish

import morphoflux
from morphoflux import Image
from morphoflux.phantoms import Ball, head_pair

GROWING, SHRINKING = Ball((26, 22, 8), 15, 0.3), Ball((-26, -22, 8), 15, -0.3)


def figures_in(folder):
    """The names of the figures for print, each of which must be sound SVG."""
    files = sorted(folder.glob("figure_*.svg"))
    assert all(ElementTree.parse(file).getroot().tag.endswith("svg") for file in files)
    assert (folder / "report.html").stat().st_size < 20e6
    return [file.stem.removeprefix("figure_") for file in files]


def test_an_asymmetry_report(jaw_study, opened):
    (row,) = (row for row in jaw_study.summary["cases"] if row["id"] == "tooth")
    page = opened(jaw_study.folder / row["folder"])
    assert figures_in(jaw_study.folder / row["folder"]) == ["heat_maps"]
    assert page.inner_text(".answer") == jaw_study.case("tooth").headline()
    front, back = (middle(purple(pixels(page, index=n)))[0] for n in (0, 1))
    assert abs(front - 0.5) > 0.35  # the incisor is at an end of the bone
    assert back == pytest.approx(1 - front, abs=0.03)

    press(page, "Signed distance")  # a dent: the left falls short
    signed = pixels(page)
    assert middle(bluish(signed))[0] == pytest.approx(front, abs=0.1)
    press(page, "Magnitude")
    page.get_by_label("Morph").fill("100")
    assert 0.005 < abs(front - 0.5) - abs(middle(purple(pixels(page)))[0] - 0.5) < 0.07
    page.get_by_label("Morph").fill("0")
    press(page, "Overlay")
    both = pixels(page)
    assert min(bluish(both).mean(), bluish(both[::-1]).mean()) > 0.01

    page.click("#clusters [data-id='1']")
    red, green, blue = np.concatenate([pixels(page, index=n) for n in (0, 1)], axis=1)
    assert ((green > red + 60) & (blue > red + 60)).sum() > 30  # its rim


def test_a_registration_report_has_each_side_where_its_letters_say(tmp_path, opened):
    head = head_pair(spacing=4).baseline
    places = head.grid.to_world(np.moveaxis(np.indices(head.grid.shape), 0, -1))
    marker = np.linalg.norm(places - [36, 30, 0], axis=-1) < 13  # right, and in front
    flip = np.diag([-1.0, -1, 1, 1])
    flip[:2, 3] = np.array(head.grid.shape[:2]) - 1
    stored = morphoflux.Grid(head.grid.shape, head.grid.affine @ flip)  # as LPS
    fixed = Image(np.where(marker, 1500, head.data // 2)[::-1, ::-1], stored)
    morphoflux.write(odd := tmp_path / f"{HOSTILE}.nii", fixed)
    result = morphoflux.register(odd, head, transform="rigid")
    page = opened(result.save(tmp_path / "out"))
    assert figures_in(tmp_path / "out") == ["slices"]
    assert f"Fixed: {HOSTILE}.nii" in page.inner_text("header")

    press(page, "Fixed")
    shown = pixels(page).min(axis=0)
    inner = np.pad(np.ones(np.subtract(shown.shape, 120), bool), 60)  # not the words
    assert middle((shown > 240) & inner) == pytest.approx((0.69, 0.66), abs=0.04)
    press(page, "Moving, aligned")
    assert np.abs(pixels(page).min(axis=0) - shown)[inner].mean() > 20
    assert html.escape(result.headline()[:30]) in result._repr_html_()


def test_a_change_report(tmp_path, opened):
    balls = [[], [Ball(GROWING.centre, 15, 0.15)], [GROWING, SHRINKING]]
    scans = [head_pair(b, spacing=3, noise=0.01, seed=0) for b in balls]
    visits = [scans[0].baseline, scans[1].followup, scans[2].followup]
    folder = morphoflux.measure_change(*visits, times="0y,1y,2y").save(tmp_path / "out")
    page = opened(folder)
    assert figures_in(folder) == ["scales", "series", "slices"]
    for layer in ("Change", "Scales", "Cumulative", "Arrows", "Pressure"):
        press(page, layer)
        axial = pixels(page)
        assert middle(reddish(axial)) == pytest.approx((0.63, 0.61), abs=0.06), layer
        axial[:, :20], axial[:, -20:], axial[..., :20], axial[..., -20:] = 0, 0, 0, 0
        assert middle(bluish(axial)) == pytest.approx((0.37, 0.39), abs=0.06), layer

    press(page, "Scales")
    areas = []
    for band in ("1", "3"):
        page.get_by_label("Radius").fill(band)
        areas.append(reddish(pixels(page)).sum())
    assert areas[1] > 1.2 * areas[0]
    press(page, "Change")
    for kind, is_coloured in (("contraction", bluish), ("expansion", reddish)):
        page.locator(".places [data-id]", has_text=kind).first.click()
        assert is_coloured(pixels(page, index=2)).mean() > 0.008  # sagittal
    page.get_by_label("Flicker").check()
    page.wait_for_selector("[aria-pressed=true]:text('Follow-up')")


def test_a_study_report_finds_like_cases_and_keeps_ids_as_text(jaw_study, opened):
    page = opened(jaw_study.folder)
    assert figures_in(jaw_study.folder) == ["group_maps", "query", "ranking", "ratings"]
    assert purple(pixels(page)).sum() > 30
    bars = page.locator("#figure_ranking [data-id]")
    assert [bar.get_attribute("data-id") for bar in bars.all()] == [
        *jaw_study.scores.id
    ]
    fills = {
        b.get_attribute("data-id"): b.locator("rect").get_attribute("fill")
        for b in bars.all()
    }
    assert fills[HOSTILE] == fills["=1+1"] != fills["tooth"]

    page.locator("#figure_ranking [data-id='=1+1'] rect").click()
    page.get_by_text(f"Nearest to =1+1 by magnitude: {HOSTILE}").wait_for()
    query, like, unlike = (
        middle(purple(pixels(page, "#query", n)))[0] for n in range(3)
    )
    assert abs(like - query) < 0.1 < 0.5 < abs(unlike - query)
    page.get_by_role("link", name=HOSTILE).last.click()
    page.wait_for_selector("#clusters")
    assert page.inner_text(".answer") == jaw_study.case(HOSTILE).headline()


def test_no_table_holds_a_formula(jaw_study):
    cells = [
        cell
        for path in jaw_study.folder.glob("*.csv")
        for row in csv.reader(path.read_text("utf-8-sig").splitlines())
        for cell in row
    ]
    assert any(cell.endswith("=1+1") for cell in cells)
    assert not [cell for cell in cells if cell.startswith("=")]


def test_a_report_of_statistics_on_a_surface(jaw_study, tmp_path, opened):
    result = morphoflux.run_stats(jaw_study, test="group", permutations=100)
    page = opened(result.save(tmp_path / "out"))
    assert figures_in(tmp_path / "out") == ["effect"]
    assert HOSTILE in page.inner_text("#figure_effect")
    effect = pixels(page)  # the groups are dented at opposite ends
    assert abs(middle(bluish(effect))[0] - middle(bluish(effect[::-1]))[0]) > 0.5


def test_the_reports_of_a_study_of_change(tmp_path, opened):
    lines = ["id,scan,time"]
    for n in range(4):
        pair = head_pair([SHRINKING], spacing=5, noise=0.01, seed=n)
        for years, scan in enumerate([pair.baseline, pair.followup]):
            morphoflux.write(tmp_path / f"{n}_{years}.nii", scan)
            lines.append(f"{n},{n}_{years}.nii,{years}y")
    (tmp_path / "heads.csv").write_text("\n".join(lines))
    places = tmp_path / "heads.csv", tmp_path / "study"
    study = morphoflux.run_study("change", *places, template=tmp_path / "0_0.nii")
    tested = morphoflux.run_stats(study, permutations=100).save(tmp_path / "stats")
    assert figures_in(study.folder) == ["group_maps", "ranking"]
    for folder in (study.folder, tested):
        axial = pixels(opened(folder))[:, 20:-20, 20:-20]
        assert middle(bluish(axial)) == pytest.approx((0.35, 0.38), abs=0.07)
