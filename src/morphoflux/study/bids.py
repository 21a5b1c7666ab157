"""The visits, dates, covariates and labels of a BIDS folder."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from .. import io
from ..errors import InputError
from ..options import ChangeStudyOptions
from ..times import in_years
from .entries import Cohort
from .table import Scanned, covariates_of, visit_entries

_OF_A_RUN = re.compile(r"(?:^|_)(?:sub|ses|run)-[^_]+")
_UNKNOWN = "", "n/a"


def bids_cohort(folder: Path, options: ChangeStudyOptions) -> Cohort:
    """Subjects with one visit are left out, and named in the notes."""
    folder, entries, alone, undated = folder.absolute(), [], [], []
    for subject in sorted(at for at in folder.glob("sub-*") if at.is_dir()):
        sessions = _sessions(subject, options.modality)
        if len(sessions) < 2:
            alone.append(subject.name)
            continue
        years = None if options.times else _years(subject, sessions)
        order = sorted(sessions, key=years.__getitem__ if years else _natural)
        if not (years or options.times):
            undated.append(subject.name)
            _require_numbered(subject, order)
        visits = [[Scanned(str(at), str(at)) for at in sessions[s]] for s in order]
        if options.atlas is None and options.labels is None:
            visits[0][0] = _labelled(visits[0][0], folder, subject.name, order[0])
        times = years and [years[session] for session in order]
        entries += visit_entries(subject.name, visits, times or None, options)
    ids = list(dict.fromkeys(entry.id for entry in entries))
    if not ids:
        raise InputError(
            f"{folder} holds no subject with two sessions, as sub-*/ses-*/anat/"
            f"*_{options.modality}.nii.gz. Check the folder, and --modality."
        )
    if undated and len(undated) < len(ids):
        raise InputError(
            f"{folder}: {', '.join(undated)} lack the dates that the others have. Give "
            "acq_time for each session, in their sessions.tsv or scans.tsv."
        )
    notes = [f"{id} was left out: it has fewer than two visits." for id in alone]
    return Cohort(entries, _participants(folder, ids), notes)


def _natural(name: str) -> list[str | int]:
    return [int(at) if at.isdecimal() else at for at in re.split(r"(\d+)", name)]


def _require_numbered(subject: Path, sessions: list[str]) -> None:
    """``post`` sorts before ``pre``, and would turn every sign."""
    if len({re.sub(r"\d+", "", name) for name in sessions}) > 1:
        raise InputError(
            f"{subject}: the order of {', '.join(sessions)} is not known. Give their "
            f"acq_time in {subject.name}_sessions.tsv."
        )


def _sessions(subject: Path, modality: str) -> dict[str, list[Path]]:
    """The runs of each session, of the one kind of scan that most sessions have."""
    kinds: dict[str, dict[str, list[Path]]] = {}
    for path in sorted(
        subject.glob("ses-*/anat/sub-*"), key=lambda p: _natural(p.name)
    ):
        stem, _, suffix = path.name.partition(".")
        if stem.endswith(f"_{modality}") and suffix in ("nii", "nii.gz"):
            runs = kinds.setdefault(_OF_A_RUN.sub("", stem), {})
            runs.setdefault(path.parts[-3], []).append(path)
    best = min(kinds, key=lambda kind: (-len(kinds[kind]), len(kind)), default="")
    return kinds.get(best, {})


def _listed(path: Path, key: str, column: str) -> dict[str, str]:
    if not path.is_file():
        return {}
    sheet = io.read_table(path, (key,))
    cells = sheet.text(column) if column in sheet.columns else []
    pairs = zip(sheet.text(key), cells, strict=False)
    return {name: cell for name, cell in pairs if cell.lower() not in _UNKNOWN}


def _years(subject: Path, sessions: dict[str, list[Path]]) -> dict[str, float] | None:
    """The time of each session: its ``acq_time`` or its scan's, or else the age."""
    table = subject / f"{subject.name}_sessions.tsv"
    dates = _listed(table, "session_id", "acq_time")
    for name, (first, *_) in sessions.items():
        own = subject / name / f"{subject.name}_{name}_scans.tsv"
        scans = _listed(own, "filename", "acq_time")
        if date := scans.get(f"anat/{first.name}"):
            dates.setdefault(name, date)
    for words in dates, _listed(table, "session_id", "age"):
        if set(sessions) <= set(words):
            places = [f"{subject}, {name}" for name in sessions]
            years = in_years([words[name] for name in sessions], "y", places)
            if max(Counter(years).values()) > 1:
                raise InputError(
                    f"{subject}: two sessions have the same time. Correct their "
                    "acq_time, or make them runs of one session."
                )
            return dict(zip(sessions, years, strict=True))
    return None


def _labelled(scan: Scanned, folder: Path, subject: str, session: str) -> Scanned:
    """FreeSurfer's or sMRIPrep's labels: the session's own, or else the subject's.

    They may lie on a mean of several scans, so the image under them goes along.
    """
    homes = [
        f"*/{subject}/{session}/anat/*_desc-aseg_dseg.nii*",
        f"**/{subject}_{session}/mri/aseg.mgz",
        f"**/{subject}/{session}/mri/aseg.mgz",
        f"*/{subject}/anat/*_desc-aseg_dseg.nii*",
        f"**/{subject}/mri/aseg.mgz",
    ]
    for home in homes:
        depths = ["*", "*/sourcedata/*"] if "**" in home else [""]
        patterns = [home.replace("**", depth) for depth in depths]
        for labels in sorted(
            at for p in patterns for at in folder.glob(f"derivatives/{p}")
        ):
            if "_space-" in labels.name and "_space-T1w" not in labels.name:
                continue
            name = labels.name.replace("desc-aseg_dseg", "desc-preproc_T1w")
            grey = labels.with_name(name.replace("aseg.mgz", "orig.mgz"))
            if grey.is_file() or session in str(labels.relative_to(folder)):
                under = str(grey) if grey.is_file() else None
                return replace(scan, drawn={"labels": str(labels)}, drawn_on=under)
    return scan


def _participants(folder: Path, ids: list[str]) -> dict[str, dict[str, object]]:
    if not (path := folder / "participants.tsv").is_file():
        return {}
    sheet = io.read_table(path, ("participant_id",))
    names = [f"sub-{id.removeprefix('sub-')}" for id in sheet.text("participant_id")]
    rows = {id: [names.index(id)] if id in names else [] for id in ids}
    return covariates_of(sheet, rows, {"participant_id"})
