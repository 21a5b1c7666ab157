import pytest

import morphoflux
from morphoflux.phantoms.jaw import jaw_pair


@pytest.fixture(scope="session")
def jaws():
    return jaw_pair()


@pytest.fixture(scope="session")
def measured(jaws):
    return morphoflux.measure_asymmetry(left=jaws.left, right=jaws.right, threads=2)
