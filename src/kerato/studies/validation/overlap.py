"""Whether a model was fitted on the patients who now test it.

Anything in a model file that recognised a training eye would tell whoever holds an eye's values that it was in the
study. So the file has nothing of the kind, and the check needs what stays with the study: its table or its predictions.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
from scipy import special

from kerato.domain.errors import KeratoError, Note
from kerato.domain.phrases import counted
from kerato.domain.table import TableOptions
from kerato.models.file import Model
from kerato.models.tables import read_for_model
from kerato.readers.tables import Source, open_table
from kerato.studies.cohort.copies import originals
from kerato.studies.cohort.rows import Rows, ids

Training: TypeAlias = pd.DataFrame | np.ndarray | None  # the training rows, or only the probabilities fitted to them

FITTED = "Fitted {}"  # a level's header in a staging study's predictions.csv
_ENDS_FOUND = 0.8  # not all, since a study of visits works out some values itself
_SAME_LOG_ODDS = 1e-9
_MOST_TIES = 0.05  # where more training eyes than this share a score, an equal score says little


@dataclass(frozen=True)
class Overlap:
    seen: np.ndarray  # for each usable row, whether its patient is known to have trained the model
    finding: str
    doubt: Note | None = None
    remains: bool = False  # training eyes were scored, since no others would do

    @property
    def likely(self) -> bool:
        return self.doubt is not None

    @property
    def claim(self) -> str:
        """For the card: as much as is known, and no more."""
        return "Not independent: it was fitted on these patients." if self.remains else self.finding

    @property
    def notes(self) -> list[Note]:
        if self.remains:
            text = "The model was fitted on these eyes, so the figures flatter it and do not count as validation."
            return [Note("training_eyes", text)]
        return [self.doubt] if self.doubt else []


def training_rows(model: Model, source: Source, options: TableOptions | None, patient: str | None) -> pd.DataFrame:
    """Another table would clear every patient, so this one must bear the marks of the model's training."""
    sheet = open_table(source, options, secondary=True)
    named = sheet.find(patient) if patient else None
    frame = read_for_model(sheet, model, [named] if named else []).frame
    found = [
        bool(np.isclose(values, end, rtol=1e-9, atol=0).any())
        for term in model.inputs
        if term.typical is not None and term.name in frame and not term.mirrored
        for values in [pd.to_numeric(frame[term.name], errors="coerce").to_numpy(float, na_value=np.nan)]
        for end in term.span
    ]
    own = model.card.performance[0]
    too_short = own.patients is not None and len(frame) < (own.eyes or 0)
    unrelated = model.inputs and not any(term.name in frame for term in model.inputs)
    if too_short or unrelated or sum(found) < _ENDS_FOUND * len(found):
        raise KeratoError(
            f"{sheet.source} is not the table that {model.name} was fitted on: it has fewer eyes, or lacks the model's "
            "lowest and highest training values. Give the table that the study was given (--training)."
        )
    return frame


def fitted_beside(file: Path, model: Model) -> np.ndarray | None:
    """The fitted probabilities in the folder of the staging study that wrote `file`, if it is still there."""
    table = (file if file.is_dir() else file.parent) / "predictions.csv"
    headers = [FITTED.format(level) for level in model.levels]
    try:
        fitted = pd.read_csv(table, usecols=headers, dtype=object)[headers].to_numpy().astype(float)
    except (OSError, ValueError):
        return None
    return fitted if len(fitted) == model.card.performance[0].eyes else None


def find_overlap(model: Model, rows: Rows, X: np.ndarray, training: Training) -> Overlap:
    if isinstance(training, pd.DataFrame):
        return _in_table(rows, training)
    text = (
        "Any patients who also trained the model make these figures too good. To have them left out, give the table "
        "that it was fitted on (--training TABLE)."
    )
    doubt = Note("overlap_unknown", text) if rows.device == model.card.performance[0].device else None
    if training is None or (copied := _same_scores(model, X, training)) is None:
        finding = "Not known to be independent: these patients were not compared with those that it was fitted on."
        return Overlap(np.zeros(len(X), bool), finding, doubt)
    seen = _with_fellows(rows, copied)
    finding = (
        f"Compared with the study's predictions: {_left_out(seen)}. Other exams of the training patients cannot be "
        "recognised that way, so it is not known to be independent."
    )
    return Overlap(seen, finding, doubt)


def _same_scores(model: Model, X: np.ndarray, fitted: np.ndarray) -> np.ndarray | None:
    """An eye that is given a training eye's probabilities to nine figures has its inputs."""
    with np.errstate(all="ignore"):
        ours, theirs = (np.log(chances[:, -1] / chances[:, 0]) for chances in (model.predict(X), fitted))
        theirs.sort()
        if (np.diff(theirs) < _SAME_LOG_ODDS).mean() > _MOST_TIES:
            return None
    return np.searchsorted(theirs, ours - _SAME_LOG_ODDS) < np.searchsorted(theirs, ours + _SAME_LOG_ODDS)


def _in_table(rows: Rows, before: pd.DataFrame) -> Overlap:
    """Two tables may both number their patients from 1, so equal ids count once a copied eye or sex bears them out."""
    frame = rows.table.frame
    shared = [name for name in frame if name in before and name not in ("patient", rows.patient, rows.outcome)]
    seen = _with_fellows(rows, originals(pd.concat([before[shared], frame[shared]]))[len(before) :] < len(before))
    if rows.patient is None or rows.patient not in before:
        return Overlap(seen, f"Compared with the training table by measurements, without ids: {_left_out(seen)}.")
    ours, theirs = ids(frame, rows.patient), ids(before, rows.patient)
    known = ours.isin(theirs.dropna()).to_numpy()
    if not known.any() or (known & seen).any() or _same_sexes(frame, ours, before, theirs):
        return Overlap(seen | known, f"Compared with the training table: {_left_out(seen | known)}.")
    text = (
        f"{ours[known].nunique():,} of these patient ids are also in the training table. If they are the same people, "
        "this is not an independent test, and its figures flatter the model."
    )
    finding = "Not known to be independent: some ids are also in the training table, on other measurements."
    return Overlap(seen, finding, Note("shared_patients", text))


def _same_sexes(frame: pd.DataFrame, ours: pd.Series, before: pd.DataFrame, theirs: pd.Series) -> bool:
    """Whether the ids that both tables hold agree in sex as other people's would not, once in a thousand."""
    if "sex" not in frame or "sex" not in before:
        return False
    now, then = (
        frame["sex"].groupby(ours).first().dropna().align(before["sex"].groupby(theirs).first().dropna(), "inner")
    )
    chance = now.map(then.value_counts(normalize=True)).fillna(0).mean()
    return bool(len(now) and special.bdtrc(int((now == then).sum()) - 1, len(now), chance) < 1e-3)


def _with_fellows(rows: Rows, copied: np.ndarray) -> np.ndarray:
    frame = rows.table.frame
    who = ids(frame, rows.patient) if rows.patient else pd.Series(rows.table.row_of(frame.index.to_numpy()))
    return copied | who.isin(who[copied].dropna()).to_numpy()


def _left_out(seen: np.ndarray) -> str:
    return f"{counted(int(seen.sum()), 'eye')} of training patients left out" if seen.any() else "no training eye found"
