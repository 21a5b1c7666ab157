import os
from pathlib import Path

import pytest

from morphoflux.runtime import Run

DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    """The folder of real scans, which lies beside the repository."""
    if not DATA.is_dir():
        pytest.skip("the real scans in ../shared/data are not here")
    return DATA


@pytest.fixture(scope="session")
def run():
    with Run() as shared:
        yield shared


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"a skip is a failure in CI: {report.longrepr}"
    return report
