import csv
import threading

import numpy as np
import pytest
from browsing import HOSTILE, Tab, launch
from playwright.sync_api import sync_playwright
from studies import write_pair

import morphoflux
from morphoflux.web import Server

MOST_UPLOADED = 2_000_000


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield (chromium := launch(playwright))
        chromium.close()


@pytest.fixture
def opened(browser):
    """Opens a report offline. It must ask for nothing, and raise no error."""
    tab = Tab(browser, offline=True)

    def show(folder):
        tab.page.goto((folder / "report.html").as_uri())
        tab.page.wait_for_selector("body[data-ready]")
        return tab.page

    yield show
    tab.page.close()
    assert tab.faults == []
    assert all(
        at.startswith("file:") and at.endswith("/report.html") for at in tab.asked
    )


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    """The served folder. A secret lies beside it."""
    folder = tmp_path_factory.mktemp("lab") / "served"
    folder.mkdir()
    secret = morphoflux.Image(
        np.ones((9, 9, 9), np.uint8), morphoflux.Grid((9, 9, 9), np.eye(4))
    )
    morphoflux.write(folder.parent / "secret.nii", secret)
    return folder


@pytest.fixture(scope="session")
def jaw_study(home):
    """Two dented condyles and two dented incisors, under treacherous ids."""
    cases = [
        (HOSTILE, "condyle", 0.55, "=1+1"),
        ("=1+1", "condyle", 0.45, "=1+1"),
        ("tooth", "incisor", 0.7, HOSTILE),
        ("007", "incisor", 0.35, HOSTILE),
    ]
    with (home / "jaws.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["id", "left", "right", "group", "rating"])
        for seed, (id, site, peak, group) in enumerate(cases):
            table.writerow(
                [id, *write_pair(home, seed, site, peak).split(","), group, peak]
            )
    places = home / "jaws.csv", home / "jaws"
    return morphoflux.run_study("asymmetry", *places, template=home / "0_right.ply")


@pytest.fixture(scope="session")
def server(home):
    served = Server(home, 0, MOST_UPLOADED)
    thread = threading.Thread(target=served.run)
    thread.start()
    yield served
    served.stop()
    thread.join()
