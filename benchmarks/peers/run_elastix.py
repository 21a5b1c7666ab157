"""Register two scans with elastix, files to files: FIXED MOVING FOLDER THREADS.

An affine and a B-spline step with mutual information, as Rolfe et al. used. Needs the
``elastix`` program. The whole map is left in ``warp.nii.gz``.
"""

import subprocess
import sys
from pathlib import Path

fixed, moving, name, threads = sys.argv[1:]
folder = Path(name)
shared = {
    "Registration": '"MultiResolutionRegistration"',
    "Metric": '"AdvancedMattesMutualInformation"',
    "Optimizer": '"AdaptiveStochasticGradientDescent"',
    "Interpolator": '"LinearInterpolator"',
    "ImageSampler": '"RandomCoordinate"',
    "FixedImagePyramid": '"FixedSmoothingImagePyramid"',
    "MovingImagePyramid": '"MovingSmoothingImagePyramid"',
    "HowToCombineTransforms": '"Compose"',
    "NewSamplesEveryIteration": '"true"',
    "ResultImageFormat": '"nii.gz"',
    "NumberOfSpatialSamples": 4096,
    "NumberOfResolutions": 4,
    "FinalBSplineInterpolationOrder": 1,
}
steps = {
    "affine": {
        "Transform": '"AffineTransform"',
        "AutomaticTransformInitialization": '"true"',
        "AutomaticScalesEstimation": '"true"',
        "MaximumNumberOfIterations": 250,
        "WriteResultImage": '"false"',
    },
    "spline": {
        "Transform": '"BSplineTransform"',
        "FinalGridSpacingInPhysicalUnits": 10,
        "MaximumNumberOfIterations": 1000,
    },
}
common, command = (
    ["-out", folder, "-threads", threads],
    ["elastix", "-f", fixed, "-m", moving],
)
for step, own in steps.items():
    lines = (f"({key} {value})\n" for key, value in (shared | own).items())
    (folder / f"{step}.txt").write_text("".join(lines))
    command += ["-p", folder / f"{step}.txt"]
subprocess.run([*command, *common], check=True)
found = folder / "TransformParameters.1.txt"
subprocess.run(["transformix", "-def", "all", "-tp", found, *common], check=True)
(folder / "deformationField.nii.gz").rename(folder / "warp.nii.gz")
(folder / "affine.txt").write_text("1 0 0 0\n0 1 0 0\n0 0 1 0\n0 0 0 1\n")
