"""Registration of one scan to another."""

from dataclasses import asdict, replace
from functools import partial
from typing import Any

from ..fields import displacement, jacobian, resample_displaced
from ..geometry import Grid, Image, Quality, VectorField
from ..options import RegisterOptions, Source
from ..registration import Recipe, fit, prepare
from ..report import Report
from ..runtime import Progress, Run
from ..store import Record
from .case import open_case
from .drawn import read_drawn
from .result import REPORT, Parts, Result

# Bolder steps than an atlas or a template needs. From about 0.8 cells, maps fold.
_DEFAULT = Recipe(
    iterations=(12, 24, 30),
    force_smoothing=0.6,
    velocity_smoothing=0.36,
    first_step=0.5,
    weak_force=0.55,
)
_ACCURATE = replace(_DEFAULT, iterations=(30, 50, 40), velocity_smoothing=0.34)


class RegisterResult(Result, kind="register"):
    """A map between two scans. Its spaces are ``fixed`` and ``moving``."""

    @property
    def warped(self) -> Image:
        """The moving scan on the fixed scan's grid."""
        return self._part("warped.nii.gz")


def register(
    fixed: Source, moving: Source, *, progress: Progress | None = None, **options: Any
) -> RegisterResult:
    """Align one scan to another, from any starting pose.

    Parameters
    ----------
    fixed, moving
        Paths, or images of morphoflux, nibabel or SimpleITK.
    progress
        Is called with the name of each stage and the share of it that is done.
    **options
        As on the command line; see `morphoflux.options.RegisterOptions`.
    """
    settings = RegisterOptions(**options)
    preset = _ACCURATE if settings.preset == "accurate" else _DEFAULT
    recipe = replace(preset, transform=settings.transform, metric=settings.metric)
    with open_case(settings, progress) as case:
        run = case.run
        target, source = case.read_images(fixed=fixed, moving=moving)
        masks = [
            read_drawn(case, prefix + role, getattr(settings, prefix + role), scan)
            for prefix, scan in (("", target), ("moving_", source))
            for role in ("mask", "exclude")
        ]
        one, other = run.each(
            partial(prepare, target, run, *masks[:2], name=case.name("fixed")),
            partial(prepare, source, run, *masks[2:], name=case.name("moving")),
        )
        found = fit(one, other, recipe, run)
        mapping, grid = found.mapping, target.grid
        with run.stage("Resampling"):
            warp = displacement(mapping, grid, run)
            least, folded = _compression(warp, run)
            warped = resample_displaced(source, warp, mapping.linear, run, outside=0)
        folds = f"The map folds over in {folded} voxels, where it is not to be trusted."
        summary = case.summary(
            "register",
            found.quality + Quality((folds,) if folded else ()),
            {"engine": asdict(found.recipe)},
            headline=f"After the {settings.transform} fit, {found.agreement:.0%} of "
            "the two scans' detail matches.",
            length_mm=one.length,
            agreement=found.agreement,
            least_jacobian=least,
            folded_voxels=folded,
        )
    outline = one.outline

    def report(run: Run) -> Report:
        from ..report.register import register_report

        return register_report(summary, target, warped, outline, run)

    backwards = replace(mapping, velocity=mapping.inverse().velocity)
    parts: Parts = {
        REPORT: report,
        "inverse_warp.nii.gz": partial(displacement, backwards, grid),
        "warp.nii.gz": warp,
        "warped.nii.gz": warped,
        "linear.mat": mapping.linear,
    }
    spaces: dict[str, Grid | None] = {"fixed": grid, "moving": source.grid}
    return RegisterResult(Record(summary, mapping, spaces), parts)


def _compression(warp: VectorField, run: Run) -> tuple[float, int]:
    """The least Jacobian, and the count of folded voxels."""
    ratios = jacobian(warp, run).data
    least = float(ratios.min())
    return least, 0 if least > 0 else int((ratios <= 0).sum())
