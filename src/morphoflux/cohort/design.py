"""From a model such as ``group + age`` to the columns of a linear model."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from typing import Any

import numpy as np

from ..errors import InputError

Term = tuple[str, ...]
"""The columns whose product it is; none for the mean."""
Covariates = Mapping[str, Sequence[Any]]
"""For each column a number, a text or None for each case."""

_MEAN = ("1", "mean", "intercept")
_CONTROL = re.compile(
    r"controls?|ctrl|ctl|cn|hc|healthy|normal|unaffected|sham|placebo|vehicle|"
    r"untreated|wt|wild[ _-]?type|\+/\+",
    re.IGNORECASE,
)
_AS_GROUPS = re.compile(r"(?:c|factor)\((.+)\)")


@dataclass(frozen=True, eq=False)
class Design:
    tested: np.ndarray
    nuisance: np.ndarray
    """Orthonormal columns that span all else in the model."""
    contrast: str
    """What the effect is, in words."""
    is_one_sample: bool
    blocks: np.ndarray
    """Rows are exchanged only with those of the same number."""
    rows: np.ndarray
    """The row of each case. The cases of a block may share one, as their mean."""

    @property
    def freedom(self) -> int:
        return len(self.tested) - self.tested.shape[1] - self.nuisance.shape[1]


def is_control(level: object) -> bool:
    return bool(_CONTROL.fullmatch(str(level)))


def levels_of(values: Sequence[Any]) -> list[Any]:
    """The distinct values, with a control group first."""
    distinct = {value for value in values if value is not None}
    return sorted(distinct, key=lambda level: (not is_control(level), level))


def terms_of(model: str) -> list[Term]:
    """``a*b`` stands for ``a + b + a:b``."""
    terms: list[Term] = []
    for part in model.lower().rpartition("~")[2].split("+"):
        factors = [[name.strip() for name in f.split(":")] for f in part.split("*")]
        for count in range(1, len(factors) + 1):
            for chosen in combinations(factors, count):
                names = {name for factor in chosen for name in factor}
                terms.append(tuple(sorted(names - set(_MEAN))))
    return list(dict.fromkeys(terms))


def columns_used(model: str, blocks: str | None, known: Sequence[str]) -> list[str]:
    names = [_column(name) for term in terms_of(model) for name in term]
    names = list(dict.fromkeys([*names, blocks] if blocks else names))
    for name in names:
        if name not in known:
            raise InputError(
                f"The study has no column {name!r}. Its columns are: "
                f"{', '.join(known)}. A model joins them with +, : or *."
            )
    return names


def design_of(
    covariates: Covariates, count: int, model: str, test: str, blocks: str | None
) -> Design:
    """Columns are centred, so that each term is tested at the mean of the others."""
    terms, asked = terms_of(model), terms_of(test)
    plain = {tuple(sorted(map(_column, term))): term for term in [(), *terms]}
    term = plain.get(tuple(sorted(map(_column, asked[0]))))
    if term is None or len(asked) > 1:
        raise InputError(
            f"--test {test} is not one term of the model {model!r}. Add it to --model, "
            "or test 1 for the mean of all cases."
        )
    tested, names = _coded(term, covariates, count)
    others = [t for t in dict.fromkeys([(), *terms]) if t != term]
    nuisance = np.hstack(
        [np.zeros((count, 0)), *(_coded(t, covariates, count)[0] for t in others)]
    )
    rows, within = np.arange(count), np.zeros(count, int)
    if blocks:
        within = np.unique(covariates[blocks], return_inverse=True)[1]
        members = np.eye(within.max() + 1)[within]
        means = (members / members.sum(axis=0)).T
        if np.allclose(members @ (means @ tested), tested):
            # Nothing to exchange within a block: the block is the unit.
            rows, within = within, np.zeros(len(means), int)
            tested, nuisance = means @ tested, means @ nuisance
        else:
            nuisance = np.hstack([nuisance, members])
    design = Design(tested, _basis(nuisance), _contrast(names), not term, within, rows)
    whole = _basis(np.hstack([design.nuisance, tested]))
    if whole.shape[1] < design.nuisance.shape[1] + tested.shape[1]:
        raise InputError(
            f"--test {test} cannot be told from the rest of the model {model!r}: it is "
            "the same for all cases, or follows from other columns. Leave those out."
        )
    if design.freedom < 2:
        raise InputError(
            f"{len(tested)} {'blocks' if len(tested) < count else 'cases'} are too few "
            f"for the model {model!r}, which has {whole.shape[1]} parameters. Add "
            "cases, or leave out a term."
        )
    return design


def _column(name: str) -> str:
    found = _AS_GROUPS.fullmatch(name)
    return found[1].strip() if found else name


def _coded(
    term: Term, covariates: Covariates, count: int
) -> tuple[np.ndarray, list[str]]:
    factors = [_factor(name, covariates[_column(name)]) for name in term]
    columns, names = [], []
    for chosen in product(*(factor.items() for factor in factors)):
        centred = [values - values.mean() for _, values in chosen]
        columns.append(np.prod([np.ones(count), *centred], axis=0))
        names.append(", by ".join(name for name, _ in chosen) or "the mean")
    return np.column_stack(columns), names


def _factor(name: str, values: Sequence[Any]) -> dict[str, np.ndarray]:
    first, *others = levels_of(values)
    if not others or not (isinstance(first, str) or _column(name) != name):
        numbers = np.array(values, float) if others else np.zeros(len(values))
        return {f"the change for each unit of {name}": numbers}
    return {
        f"{level} minus {first}": np.array([v == level for v in values], float)
        for level in others
    }


def _contrast(names: list[str]) -> str:
    return names[0] if len(names) == 1 else "the range of the groups' means"


def _basis(columns: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(columns, axis=0)
    used = lengths > 1e-12
    axes, weights, _ = np.linalg.svd(columns[:, used] / lengths[used], False)
    return axes[:, weights > 1e-8]
