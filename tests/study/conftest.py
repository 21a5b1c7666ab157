import pytest
from studies import command, write_blank, write_pair


@pytest.fixture(scope="session")
def jaws(tmp_path_factory):
    """Three pairs and a blank scan in ``table.csv``, and their study in ``study``."""
    home = tmp_path_factory.mktemp("jaws")
    write_blank(home / "blank.nii")
    lines = [
        "id,left,right,scan,rating",
        f"007,{write_pair(home, 0, 'condyle', 0.4)},,1",
        f"NA,{write_pair(home, 1, 'incisor', 0.7)},,3",
        f"=a/b,{write_pair(home, 2, 'condyle', 0.55)},,2",
        "blank,,,blank.nii,",
    ]
    (home / "table.csv").write_text("\n".join(lines))
    words = "study", "asymmetry", home / "table.csv", "-o", home / "study"
    assert command(*words, "--quiet") == 3
    return home
