from datetime import date

import numpy as np
import pytest

from morphoflux import InputError, load_result, measure_change
from morphoflux.change.series import onset_and_rate
from morphoflux.phantoms import Ball, head_pair
from morphoflux.times import years_since_first


@pytest.mark.parametrize(
    ("times", "unit", "years"),
    [
        ("0y,6mo,1.5y", None, [0, 0.5, 1.5]),
        ("0, 6 Months, 2 years", None, [0, 0.5, 2]),
        ("12,18,2y", "mo", [0, 0.5, 1]),
        ([0, 1461, 2922], "d", [0, 4, 8]),
        ("2020-03-01,2024-03-01T09:30:00,2028-03-01", None, [0, 4, 8]),
        ([date(2020, 3, 1), date(2024, 3, 1), date(2028, 3, 1)], None, [0, 4, 8]),
    ],
)
def test_times_are_read(times, unit, years):
    assert years_since_first(times, unit, 3) == pytest.approx(years)


@pytest.mark.parametrize(
    ("times", "cause"),
    [
        ("0,6", "cannot read '6'"),
        ("0,6m", "cannot read '6m'"),
        ("01/02/2024,03/04/2025", "as a date such as"),
        ("2024-01-01,6mo", "cannot read"),
        ("2024-13-01,2025-01-01", "no year-month-day"),
        ("1y,6mo", "must rise"),
        ("0y,1,5y", "3 entries for 2 scans"),
    ],
)
def test_unclear_times_are_refused(times, cause):
    with pytest.raises(InputError, match=cause):
        years_since_first(times, None, 2)


@pytest.mark.parametrize("onset", [0, 0.7, 1.9])
def test_onset_and_rate_of_an_exact_ramp(onset):
    years = np.array([0, 0.4, 1, 2, 2.5, 4])
    found = onset_and_rate(list(years), list(30 - 50 * np.maximum(years - onset, 0)))
    assert found == pytest.approx((onset, -50), rel=0.01, abs=0.01)


def visits(changes):
    balls = [Ball((20, 14, 12), 12, change) for change in changes]
    pairs = [head_pair([ball], spacing=2, seed=n) for n, ball in enumerate(balls)]
    return balls, [pairs[0].baseline, *(pair.followup for pair in pairs)]


def test_a_passing_change_is_one_track_whichever_way_time_runs():
    balls, scans = visits([0.3, 0])
    forward, backward = (measure_change(*scans[::way]).summary for way in (1, -1))
    for summary in (forward, backward):
        assert summary["findings"] == []
        (track,) = summary["tracks"]
        expected = [0, balls[0].change_mm3, 0]
        assert track["change_mm3"] == pytest.approx(expected, abs=expected[1] / 6)
        assert abs(summary["gap_percent"]) < 0.2  # a fiftieth of a voxel, all round
    there, back = (
        np.log1p([visit["total"]["change_percent"] / 100 for visit in x["visits"]])
        for x in (forward, backward)
    )
    assert there == pytest.approx(back[::-1] - back[-1], abs=2e-4)


def test_a_lesion_that_starts_late_is_one_track(tmp_path):
    balls, scans = visits([0, 0.12, 0.24, 0.36])
    measure_change(*scans, times="0y,6mo,1y,18mo,2y").save(tmp_path)
    result = load_result(tmp_path)
    (track,) = result.summary["tracks"]
    assert track["onset_years"] == pytest.approx(0.5, abs=0.2)
    assert track["mm3_per_year"] == pytest.approx(2 * balls[1].change_mm3, rel=0.15)
    curve = result.visits.query("part == 'track'")
    assert list(curve["years"]) == [0.5, 1, 1.5, 2]
    assert list(curve["change_mm3"]) == pytest.approx(track["change_mm3"][1:])
    (last,) = result.summary["findings"]
    assert last["change_mm3"] == pytest.approx(balls[-1].change_mm3, rel=0.15)
    rate = 100 * np.log1p(last["change_percent"] / 100) / 2
    assert result.findings["percent_per_year"][0] == pytest.approx(rate)
