"""Study tables and times as people save them."""

from datetime import date

import numpy as np
import openpyxl
import pytest

from morphoflux import InputError, io
from morphoflux.times import in_years

CLEAN = (
    "id,scan,time,mass\n"
    "007,scans/a.nii,2024-03-31,21.5\n"
    "NA,scans/b.nii,2024-04-02,\n"
    "1e3,scans/é.nii,2025-01-02,1019\n"
)
DATES = ("2024-03-31", "2024-04-02", "2025-01-02")
COLUMNS = ("id", "scan", "time")


def dated(*spellings):
    text = CLEAN
    for old, new in zip(DATES, spellings, strict=True):
        text = text.replace(old, new)
    return text


SAVED = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "windows lines": CLEAN.replace("\n", "\r\n"),
    "old mac lines": CLEAN.replace("\n", "\r"),
    "semicolons": CLEAN.replace(",", ";").replace("21.5", "21,5"),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "quoted decimal comma": CLEAN.replace("21.5", '"21,5"'),
    "thousands": CLEAN.replace("1019", '"1,019.0"'),
    "thousands apart": CLEAN.replace("1019", "1\u202f019"),
    "accents apart": CLEAN.replace("é", "e\u0301"),
    "title": "Mice of spring, by cage\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,,\n\n"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "letter case": CLEAN.replace("id,scan,time,mass", "ID,Scan,TIME,Mass"),
    "padding": CLEAN.replace(",", " ,\xa0").replace("007", '"007"'),
    "short row": CLEAN.replace("02,\n", "02\n"),
    "missing as NA": CLEAN.replace("02,\n", "02,n/a\n"),
    "comment and second header": CLEAN + "# end\nid,scan,time,mass\n",
    "backslashes": CLEAN.replace("scans/", ".\\scans\\"),
    "drive": CLEAN.replace("scans/", "D:\\lab\\scans\\"),
    "day first": dated("31/03/2024", "2/4/2024", "02/01/2025"),
    "month first": dated("3/31/24", "4/2/24", "1/2/25"),
    "dots": dated("31.03.2024", "02.04.2024", "02.01.2025"),
    "month names": dated("31-Mar-24", '"April 2nd, 2024"', "2 JAN 2025"),
    "compact": dated("20240331", "20240402", "20250102"),
    "clock": dated("2024-03-31T09:30:00Z", "2024/04/02 14:05", "2025-01-02 9:00 AM"),
}


@pytest.fixture
def saved(tmp_path):
    (tmp_path / "scans").mkdir()
    for name in "abé":
        (tmp_path / "scans" / f"{name}.nii").touch()

    def read(text):
        (tmp_path / "t.csv").write_bytes(text.encode())
        return io.read_table(tmp_path / "t.csv", COLUMNS)

    return read


def assert_is_the_table(table, folder):
    assert table.columns == (*COLUMNS, "mass")
    assert table.text("id") == ["007", "NA", "1e3"]
    assert table.paths("scan") == [folder / f"scans/{name}.nii" for name in "abé"]
    assert np.diff(table.years("time")) * 365.25 == pytest.approx([2, 275])
    np.testing.assert_equal(table.numbers("mass"), [21.5, np.nan, 1019])
    assert table.holds_numbers("mass") and not table.holds_numbers("scan")


@pytest.mark.parametrize("way", SAVED)
def test_a_table_reads_alike_however_it_was_saved(saved, tmp_path, way):
    assert_is_the_table(saved(SAVED[way]), tmp_path)


def test_a_workbook_reads_as_it_is_shown(saved, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes come first"])
    sheet = book.create_sheet()
    sheet.append(["Mice"])
    sheet.append(["ID", "scan", "time", "mass"])
    sheet.append([7, "scans\\a.nii", date(2024, 3, 31), 21.5, None, "a note"])
    sheet.append([])
    sheet.append(["NA", "scans/b.nii", date(2024, 4, 2)])
    sheet.append(["1e3", "scans/é.nii", "2025-01-02", 1019.0])
    sheet["A3"].number_format = "000"
    book.save(tmp_path / "t.xlsx")
    assert_is_the_table(io.read_table(tmp_path / "t.xlsx", COLUMNS), tmp_path)

    book.copy_worksheet(sheet)
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="several sheets"):
        io.read_table(tmp_path / "t.xlsx", COLUMNS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (dated("01/03/2024", "02/04/2024", "02/01/2025"), "line 2: .* is ambiguous"),
        (dated("31/03/2024", "04/13/2024", "02/01/2025"), "line 3: .* like the oth"),
        (dated("2024-03-31", "6mo", "2025-01-02"), "line 3: cannot read '6mo'"),
        (
            dated("2024-02-30", "2024-04-02", "2025-01-02"),
            "line 2: .* no year-month-day",
        ),
        (dated("0", "6", "12"), "line 3: .*--time-unit"),
        (CLEAN.replace("1019", '"1,019"'), "line 4: .* decimals or thousands"),
        (SAVED["semicolons"].replace("1019", "1.019"), "line 4: .* or thousands"),
        (CLEAN.replace("21.5", "21,5"), "line 2 has 5 cells"),
        (CLEAN.replace("21.5", "21 g"), "line 2 has '21 g' for mass"),
        (CLEAN.replace("21.5", '"21.5'), "quotation mark after line 1"),
        (CLEAN.replace("mass", "Time"), "two columns are named time"),
        (CLEAN.replace("scan,", "file,"), "no row names the columns id, scan, time"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_line(saved, text, message):
    with pytest.raises(InputError, match=rf"t\.csv.*{message}"):
        table = saved(text)
        table.years("time"), table.numbers("mass")


def test_dates_with_points_are_no_numbers(saved):
    assert not saved(SAVED["dots"]).holds_numbers("time")


def test_a_unit_may_stand_in_the_column_name(saved):
    table = saved(dated("0", "6", "18").replace("time", "Time (months)"))
    assert table.years("time") == pytest.approx([0, 0.5, 1.5])
    assert in_years(["0", "1,5 y", "2W"], None) == pytest.approx([0, 1.5, 14 / 365.25])


def test_a_windows_path_is_not_taken_for_a_namesake(saved, tmp_path):
    (tmp_path / "a.nii").touch()
    table = saved(CLEAN.replace("scans/", "D:\\other mouse\\"))
    assert not table.paths("scan")[0].exists()
