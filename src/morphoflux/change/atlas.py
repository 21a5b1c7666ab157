"""Labels for a scan that has none, from a labelled scan of someone else."""

from functools import partial

from ..fields import Order, exactly, map_image
from ..geometry import Grid, Image, Quality
from ..registration import Recipe, Scan, fit, prepare
from ..runtime import Run
from .cut_edge import tissue_of, without_cut_edge

_LEAST_AGREEMENT = 0.45


def labels_from_atlas(
    scan: Scan, grid: Grid, atlas: Image, labels: Image, name: str, run: Run
) -> tuple[Image, Quality]:
    """Only what the atlas shows is compared, so a stripped one suits a whole head."""
    labelled = prepare(atlas, run, name=name)
    if (shown := tissue_of(labelled)) is not None:
        labelled = prepare(atlas, run, shown, name=name)
    # Rigid first: the size of a head says nothing about the size of its brain.
    pose = fit(scan, labelled, Recipe("rigid", most_voxels=500_000), run).mapping.linear
    # The atlas's cut edge would be drawn to the scalp, and from afar at coarse levels.
    inner = without_cut_edge(labelled, run)
    recipe = Recipe(most_voxels=4_000_000, coarsest=50, iterations=(20, 60))
    found = fit(scan, inner, recipe, run, start=pose)
    pull = partial(map_image, found.mapping, grid=grid, run=run, order=Order.NEAREST)
    doubt = f"The atlas matches only {found.agreement:.0%} of the baseline's detail."
    quality = Quality((doubt,) if found.agreement < _LEAST_AGREEMENT else ())
    return exactly(labels, pull), quality
