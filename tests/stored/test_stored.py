"""Results of every format that was ever written still open, and give their values."""

import json
import shutil
from pathlib import Path

import pytest
from stored.make import FIELDS, readings

import morphoflux
from morphoflux.store.record import FORMAT


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_stored_results_open_whole_and_give_their_values(tmp_path, number):
    home = tmp_path / "stored"
    archive = Path(__file__).with_name(f"format_{number}.tar.xz")
    shutil.unpack_archive(archive, home, filter="data")
    kinds = set()
    for name, stored in json.loads((home / "values.json").read_text()).items():
        found = readings(home / name)
        for key, values in stored.items():
            assert found[key] == pytest.approx(values, rel=1e-4, abs=1e-4), (name, key)
        result = morphoflux.load_result(home / name)
        assert result.summary["format"] == number and result.headline()
        kinds.add(result.summary["kind"])
        copy = result.save(tmp_path / "copies" / name.replace("/", " "))
        for file in json.loads((home / name / "result.json").read_text())["files"]:
            assert (copy / file).read_bytes() == (home / name / file).read_bytes()
            if file.endswith((".nii.gz", ".ply")) and not file.startswith(FIELDS):
                morphoflux.load(copy / file)
    assert kinds == {"register", "asymmetry", "change", "study", "stats"}
