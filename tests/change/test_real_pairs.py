import numpy as np
import pytest

from morphoflux import load, measure_change


def test_a_lung_grows_as_its_masks_do(data):
    baseline, followup, mask = (
        data / f"change/lung-ct/3DCT_lung_{name}.mha"
        for name in ("baseline", "followup", "baseline_mask")
    )
    summary = measure_change(baseline, followup, mask=mask).summary
    assert summary["total"]["change_percent"] == pytest.approx(18, abs=1.5)
    assert summary["findings"][0]["kind"] == "expansion"


def test_a_meningioma_is_the_top_finding(data):
    baseline = load(data / "change/meningioma/TG_scan1_SuperSampled.nhdr")
    result = measure_change(baseline, data / "change/meningioma/TG_scan2_norm.nhdr")
    top = result.summary["findings"][0]
    assert 600 < top["change_mm3"] < 1400
    assert np.linalg.norm(top["center_mm"] - baseline.grid.to_world([40, 40, 31])) < 8


@pytest.mark.parametrize(
    ("names", "most"),
    [
        (("oasis-rescan/OAS1_0379_scan1_t1", "oasis-rescan/OAS1_0379_scan2_t1"), 0.3),
        (("coil-bias/uncorrected_t1", "coil-bias/normalised_t1"), 0.1),
    ],
)
def test_a_rescan_shows_no_change(data, names, most):
    result = measure_change(*(data / f"change/{name}.nii.gz" for name in names))
    assert result.summary["findings"] == []
    assert result.verdict == "ok"
    assert abs(result.summary["total"]["change_percent"]) < most


def test_two_people_are_not_one_persons_change(data):
    scans = (
        data / f"change/oasis-rescan/OAS1_{n}_scan1_t1.nii.gz" for n in ("0379", "0395")
    )
    assert measure_change(*scans).verdict != "ok"


def test_a_stripped_atlas_labels_the_brain_in_a_whole_head(data):
    names = "normalised", "uncorrected"
    result = measure_change(
        *(data / f"change/coil-bias/{name}_t1.nii.gz" for name in names),
        atlas=data / "brains/1002_t1.nii.gz",
        atlas_labels=data / "brains/1002_labels.nii.gz",
    )
    assert result.verdict == "ok"
    assert 1.1e6 < result.summary["total"]["volume_mm3"] < 1.5e6
    scan = load(data / "change/coil-bias/normalised_t1.nii.gz").data
    ventricles, cortex, white = (
        np.median(scan[np.isin(result.labels.data, values)])
        for values in ([51, 52], range(100, 208), [44, 45])
    )
    assert 1.5 * ventricles < cortex < white / 1.15
