import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from morphoflux import io
from morphoflux.errors import InputError
from morphoflux.geometry import Grid, Image, affine_from


@pytest.fixture
def oblique():
    """Make a seeded image on a tilted, anisotropic, mirrored grid."""

    def make(dtype="int16", seed=0, shape=(7, 5, 6)):
        rng = np.random.default_rng(seed)
        axes = Rotation.random(rng=rng).as_matrix() * [-0.5, 1.25, 2.0]
        grid = Grid(shape, affine_from(axes, rng.uniform(-90, 90, 3)))
        return Image((rng.uniform(0, 120, shape) - 0.5).clip(0).astype(dtype), grid)

    return make


@pytest.fixture
def refusal(capfd):
    """Give the message that refuses a file; it must name it, and be the only noise."""

    def message(path, reader=io.read, **options):
        with pytest.raises(InputError) as caught:
            reader(path, **options)
        assert str(caught.value).startswith((f"{path}: ", f"{path}, line "))
        assert capfd.readouterr() == ("", "")
        return str(caught.value).removeprefix(f"{path}: ")

    return message


@pytest.fixture
def saved(tmp_path):
    """Save text or bytes as they are, under a name."""

    def save(name, content):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save
