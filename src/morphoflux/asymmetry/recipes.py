"""How the engine is to match two bones."""

from ..registration import Recipe, Spline

# Surfaces meet under almost any recipe. The spline is what makes a process move as a
# whole. An affine start would slide flat parts, and nothing would bring them back.
BONE_RECIPE = Recipe(
    linear="similarity",
    spline=Spline((9, 18, 36), (1, 0.4, 0.15), stiffness=0.15, iterations=(26, 20)),
    iterations=(10,),
    window=1.2,
    force_smoothing=1.2,
    velocity_smoothing=0.0,
    first_step=0.4,
    last_step=0.15,
    weak_force=0.6,
)

PAPER_RECIPE = Recipe(
    linear="affine",
    metric="mi",
    spline=Spline((12,), (1,), stiffness=0.15, iterations=(26, 26)),
    iterations=(),
    window=1.2,
)
