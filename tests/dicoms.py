"""Writes DICOM series."""

import numpy as np
import pydicom
from pydicom.uid import CTImageStorage, ExplicitVRLittleEndian, generate_uid

from morphoflux.geometry import RAS_TO_LPS


def save_series(folder, image, prefix="IM", seed=0, **tags):
    """A file for each slice, named and numbered at random. Gives them in order."""
    lps, spacing = (RAS_TO_LPS @ image.grid.affine)[:3], image.grid.spacing
    numbers = np.random.default_rng(seed).permutation(image.grid.shape[2])
    series, files = generate_uid(), []
    for k, number in enumerate(numbers):
        dataset = pydicom.Dataset()
        dataset.set_pixel_data(image.data[:, :, k].T.copy(), "MONOCHROME2", 16)
        dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        dataset.SOPClassUID, dataset.SeriesInstanceUID = CTImageStorage, series
        dataset.InstanceNumber, dataset.SliceThickness = int(number), 9
        dataset.PixelSpacing = _decimals(spacing[1::-1])
        dataset.ImageOrientationPatient = _decimals((lps[:, :2] / spacing[:2]).T)
        dataset.ImagePositionPatient = _decimals(lps @ [0, 0, k, 1])
        dataset.update(tags)
        files.append(folder / f"{prefix}{number}")
        dataset.save_as(files[-1], enforce_file_format=True)
    return files


def _decimals(values):
    return [f"{value:.9g}" for value in np.ravel(values)]
