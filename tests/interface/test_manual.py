import re
import shlex
from pathlib import Path

import pytest

from morphoflux import load_result
from morphoflux.cli import main
from morphoflux.cli.common import app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page):
    return re.findall(r"```(sh|python)\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def commands(code):
    lines = code.replace("\\\n", " ").splitlines()
    return [
        shlex.split(x, comments=True)[1:] for x in lines if x.startswith("morphoflux ")
    ]


def test_the_tutorial_runs_and_finds_what_it_says(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for language, code in blocks(ROOT / "docs/tutorial.md"):
        if language == "python":
            exec(code, {})
        for words in commands(code):
            with pytest.raises(SystemExit, match=r"^0$"):
                main(words)
    assert load_result("jaw").summary["max_mm"] == pytest.approx(0.5, rel=0.15)
    (row,) = load_result("growth").summary["findings"]
    assert row["low_mm3"] < 2170 < row["high_mm3"]
    assert list(load_result("mice").scores.id[:4]) == ["007", "005", "006", "004"]
    assert load_result("mutant_effect").summary["clusters"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse_and_links_lead_somewhere(page):
    for _, code in blocks(page):
        for words in commands(code):
            app.parse_args(words, exit_on_error=False)
    for name, anchor in re.findall(
        r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")
    ):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            slugs = [
                re.sub(r"[^\w -]", "", x).lower().replace(" ", "-") for x in titles
            ]
            assert anchor in slugs
