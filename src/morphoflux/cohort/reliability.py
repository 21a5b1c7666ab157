"""What a trial needs to know of a measure: its precision, and the cases per arm."""

import numpy as np

_POWER_FACTOR = 2 * (1.959964 + 0.841621) ** 2  # two arms, two-sided 5 %, power 80 %
_SLOWING = 0.25
_BOOTSTRAPS = 2000


def mean_with_interval(values: np.ndarray) -> dict[str, float | None]:
    from scipy.special import stdtrit

    mean = float(values.mean())
    if len(values) < 2:
        return {"mean": mean, "sd": None, "low": None, "high": None}
    sd = float(values.std(ddof=1))
    reach = float(stdtrit(len(values) - 1, 0.975) * sd / np.sqrt(len(values)))
    return {"mean": mean, "sd": sd, "low": mean - reach, "high": mean + reach}


def per_arm(values: np.ndarray, controls: np.ndarray | None = None) -> list[int | None]:
    """The cases that detect a quarter less change, with a 95 % bootstrap interval.

    With ``controls``, it is a quarter of the excess over them. Where the change may
    be nil, the interval has no upper end.
    """
    groups = [values] if controls is None else [values, controls]
    if min(map(len, groups)) < 3:
        return [None] * 3
    rng = np.random.default_rng(0)
    drawn = [np.vstack([g, rng.choice(g, (_BOOTSTRAPS, len(g)))]) for g in groups]
    excess = drawn[0].mean(axis=1) - sum(other.mean(axis=1) for other in drawn[1:])
    # The ratio is signed, so that draws on either side of zero do not pass as alike.
    ratios = excess * np.sign(excess[0]) / np.maximum(drawn[0].std(1, ddof=1), 1e-300)
    chosen = ratios[0], *np.quantile(ratios[1:], [0.975, 0.025])
    return [
        max(2, int(np.ceil(_POWER_FACTOR / min(_SLOWING * ratio, 1e9) ** 2)))
        if ratio > 1e-6
        else None
        for ratio in chosen
    ]


def agreement(repeats: np.ndarray) -> dict[str, float | None]:
    """ICC(2,1) of (cases, repeats), with McGraw and Wong's 95 % interval.

    Also the bias and Bland and Altman's limits, of the second repeat less the first,
    and the smallest difference within a case that is not noise.
    """
    from scipy.special import fdtri

    n, k = repeats.shape
    cases, raters = repeats.mean(axis=1), repeats.mean(axis=0)
    between, columns = k * cases.var(ddof=1), n * raters.var(ddof=1)
    within = repeats - cases[:, None]
    error = ((within - raters + repeats.mean()) ** 2).sum() / ((n - 1) * (k - 1))
    with np.errstate(all="ignore"):
        icc = (between - error) / (
            between + (k - 1) * error + k * (columns - error) / n
        )
        a = k * icc / (n * (1 - icc))
        parts = a * columns, (1 + a * (n - 1)) * error
        freedom = sum(parts) ** 2 * (k - 1) / (parts[0] ** 2 + parts[1] ** 2 / (n - 1))
        rest = k * columns + (k * n - k - n) * error
        low, high = (
            n * (between - f * error) / (f * rest + n * between)
            for f in fdtri(n - 1, freedom, [0.975, 0.025])
        )
    gaps = repeats[:, 1] - repeats[:, 0]
    figures = {
        "icc": icc,
        "icc_low": low,
        "icc_high": high,
        "bias": gaps.mean(),
        "limit_low": gaps.mean() - 1.96 * gaps.std(ddof=1),
        "limit_high": gaps.mean() + 1.96 * gaps.std(ddof=1),
        "smallest_detectable": 2.77 * np.sqrt((within**2).sum() / (n * (k - 1))),
    }
    return {key: float(x) if np.isfinite(x) else None for key, x in figures.items()}
