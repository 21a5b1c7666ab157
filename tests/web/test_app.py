"""A user at the app's pages."""

import re
import shlex

import numpy as np
import pytest
from browsing import HOSTILE, Tab, middle, pixels, press, purple
from playwright.sync_api import expect
from studies import write_pair

import morphoflux

expect.set_options(timeout=90_000)


@pytest.fixture
def page(browser, server):
    tab = Tab(browser, offline=False)
    tab.page.goto(server.url)
    yield tab.page
    tab.page.close()
    assert tab.faults == []
    assert all(at.startswith((server.url, "blob:")) for at in tab.asked)


def click_on_the_peak(page):
    across, up = middle(purple(pixels(page, ".explore .viewer")))
    canvas = page.locator(".explore .viewer canvas").first
    box = canvas.bounding_box()
    canvas.click(position={"x": across * box["width"], "y": (1 - up) * box["height"]})


def score(page, key):
    return float(page.inner_text(f"#{key} b").split()[0])


def test_from_two_files_to_a_score_without_the_incisor(page, server, home, tmp_path):
    left, right = write_pair(tmp_path, 4, "incisor", 0.7).split(",")
    (tmp_path / right).rename(home / f"{HOSTILE}.ply")
    boxes = page.locator(".drop")
    boxes.nth(0).locator("[type=file]").set_input_files(tmp_path / left)
    boxes.nth(1).get_by_role("button", name="Browse").click()
    page.locator("dialog").get_by_text(f"{HOSTILE}.ply").click()
    for box in (boxes.nth(0), boxes.nth(1)):
        expect(box).to_contain_text(re.compile(r"\d+ vertices"))
    expect(page.locator(".command")).to_contain_text(HOSTILE)
    words = shlex.split(page.inner_text(".command"))
    assert words[:3] == ["morphoflux", "asymmetry", "--left"]
    press(page, "Run")
    page.wait_for_url("**/#job/*")
    page.goto("about:blank")  # the job outlives its page
    page.goto(server.url)
    page.locator("#results .item", has_text="asymmetry-1").click()
    saved = morphoflux.load_result(home / words[-1])
    assert saved.summary["inputs"]["left"]["path"] == words[3]
    report = page.frame_locator("iframe")
    report.locator("body[data-ready]").wait_for()
    assert report.locator(".answer").inner_text() == saved.headline()

    for link in (report.get_by_text("Save PNG"), report.get_by_text("Save as SVG")):
        with page.expect_download() as download:
            link.click()
        assert download.value.path().stat().st_size > 20_000

    press(page, "Explore")
    assert score(page, "u_max_mm") == pytest.approx(saved.summary["u_max_mm"], rel=0.01)
    press(page, "Exclude")
    page.get_by_label("Radius").fill("3")
    click_on_the_peak(page)
    expect(page.locator("#u_max_mm")).to_contain_text("was")
    peak = score(page, "u_max_mm")
    assert peak < 0.3 * saved.summary["u_max_mm"]
    press(page, "Save as a new result")
    page.wait_for_url("**marked-1")
    kept = morphoflux.load_result(home / f"{words[-1]}-marked-1").summary
    assert kept["u_max_mm"] == pytest.approx(peak, rel=0.01)
    assert morphoflux.load_result(home / words[-1]).summary == saved.summary


def test_a_study_is_searched_and_scored_anew(page, jaw_study, home):
    copy = jaw_study.save(home / "copy")
    page.reload()
    page.locator("#results .item", has_text="copy").click()
    press(page, "Explore")
    page.get_by_label("Query").select_option("=1+1")
    listed = page.locator("#query .note")
    expect(listed).to_contain_text(f"Nearest to =1+1 by magnitude: {HOSTILE}")
    page.get_by_label("center").uncheck()
    first = jaw_study.similar("=1+1", features="magnitude").iloc[0]
    expect(listed).to_contain_text(f"{first.id} ({first.distance:.2g})")

    titles = page.locator("#ranking [data-id] title")
    page.get_by_label("alpha").fill("1")  # then a score is the peak over the mean peak
    peaks = np.sort(jaw_study.scores.u_max_mm)[::-1]
    expect(titles).to_have_text(
        [re.compile(f": {x:.3g}$") for x in peaks / peaks.mean()]
    )
    press(page, "Landmark")
    click_on_the_peak(page)
    expect(titles).to_have_count(8)  # a chart of local scores has joined
    press(page, "Apply to the study")
    page.wait_for_url("**/#job/*")
    page.wait_for_url("**/#result/copy")
    scores = morphoflux.load_result(copy).scores
    assert [*scores["global"]] == pytest.approx(peaks / peaks.mean(), rel=1e-3)
    assert scores["local"].notna().all()


def test_a_header_is_dropped_with_its_data_and_asked_for_what_it_lacks(page):
    header = "NRRD0004\ntype: uint8\ndimension: 3\nsizes: 4 5 6\nencoding: raw\n"
    files = {"jaw #1.nhdr": f"{header}data file: jaw.raw\n", "jaw.raw": "x" * 120}
    dropped = page.evaluate_handle(
        """(files) => {
            const drop = new DataTransfer();
            for (const name in files) drop.items.add(new File([files[name]], name));
            return drop;
        }""",
        files,
    )
    box = page.locator(".drop").first
    box.dispatch_event("drop", {"dataTransfer": dropped})
    expect(box).to_contain_text("4 x 5 x 6 voxels")
    page.get_by_label("Spacing").fill("0.036")
    page.get_by_label("Orientation").click()
    expect(box).to_contain_text("0.036 x 0.036 x 0.036 mm")
    expect(page.locator(".command")).to_contain_text("#1.nhdr' --spacing 0.036")
