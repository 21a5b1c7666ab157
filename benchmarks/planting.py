"""Plants volume change of known size in a real scan, with SciPy alone."""

import numpy as np
from scipy import fft, ndimage
from scipy.spatial.transform import Rotation

from morphoflux import Image
from morphoflux.phantoms import Ball

_STEPS = 8


def _resampled(image, indices):
    values = ndimage.map_coordinates(image.data.astype(np.float32), indices, order=3)
    return Image(values, image.grid)


def with_noise(image, rng):
    """Add 2 % of the tissue's brightness; a stripped scan stays stripped."""
    tissue = np.abs(image.data) > 0.02 * image.data.max()
    noise = rng.normal(0, 0.02 * image.data[tissue].mean(), image.grid.shape)
    return Image((image.data + noise * tissue).astype(np.float32), image.grid)


def with_balls(image, balls, turn=0):
    """``turn`` is in degrees, about the middle of the scan."""
    points = image.grid.to_world(np.moveaxis(np.indices(image.grid.shape), 0, -1))
    middle = image.grid.corners.mean(axis=0)
    rotation = Rotation.from_rotvec([turn, 0, 0], degrees=True).as_matrix()
    points = (points - middle) @ rotation + middle
    for ball in balls:
        points = ball.source_of(points)
    return _resampled(image, np.moveaxis(image.grid.to_index(points), -1, 0))


def with_label_changes(image, labels, changes):
    """Give the changed image, and each voxel's true volume ratio. Needs 1 mm voxels."""
    rate = np.zeros(labels.grid.shape)
    for values, change in changes:
        rate[np.isin(labels.data, values)] = np.log1p(change)
    rate = ndimage.gaussian_filter(rate, 1)
    outside = ~ndimage.binary_dilation(labels.data > 0, iterations=3)
    rate[outside] -= rate.sum() / outside.sum()
    waves = np.meshgrid(
        *(2 * np.pi * fft.fftfreq(n) for n in rate.shape), indexing="ij"
    )
    pressure = fft.fftn(rate) / -np.maximum(sum(wave**2 for wave in waves), 1e-12)
    velocity = [fft.ifftn(1j * wave * pressure).real for wave in waves]

    def flow(time):
        places, log_ratio = np.indices(rate.shape, float), np.zeros(rate.shape)
        for _ in range(_STEPS):
            log_ratio += ndimage.map_coordinates(rate, places, order=1) * time / _STEPS
            speed = [ndimage.map_coordinates(v, places, order=1) for v in velocity]
            places += np.array(speed) * time / _STEPS
        return places, log_ratio

    return _resampled(image, flow(-1)[0]), np.exp(flow(1)[1])


def scattered(labels, kinds, rng, apart=42):
    """Balls of the given (radius, change), far apart and 9 mm or more deep."""
    depth = ndimage.distance_transform_edt(
        ndimage.binary_fill_holes(labels.data > 0), labels.grid.spacing
    )
    places = labels.grid.to_world(np.argwhere(depth >= 9))
    balls = []
    for radius, change in kinds:
        centre = rng.choice(places)
        balls.append(Ball(centre, radius, change))
        places = places[np.linalg.norm(places - centre, axis=1) > apart]
    return balls


def anatomical(labels):
    """A ball in a hippocampus, one in white matter and one in the cerebellum."""

    def deepest(value):
        depth = ndimage.distance_transform_edt(labels.data == value)
        return labels.grid.to_world(np.unravel_index(depth.argmax(), depth.shape))

    def middle(value):
        return labels.grid.to_world(np.argwhere(labels.data == value).mean(axis=0))

    return [
        Ball(middle(47), 8, 0.2),
        Ball(deepest(45), 12, -0.1),
        Ball(middle(39), 6, 0.4),
    ]
