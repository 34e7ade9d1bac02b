"""Everything that a progression study found."""

from dataclasses import dataclass
from typing import Any

from kerato.domain.errors import Note
from kerato.domain.estimate import Estimate
from kerato.models.file import Model
from kerato.stats.confusion import Confusion
from kerato.stats.groups import GroupTable
from kerato.stats.nested.plan import Pair, Plan
from kerato.stats.nested.validation import HeldOut, NestedRun
from kerato.stats.roc import Roc
from kerato.studies.cohort import Cohort
from kerato.studies.evaluation import Evaluation
from kerato.studies.progression.eyes import StudyEyes

STABLE_ABOVE = 70  # the paper's "stability above 0.7"


@dataclass(frozen=True)
class Level:
    """How the held-out predictions of the inner or of the outer folds did."""

    held_out: HeldOut
    estimate: Estimate  # of the AUC
    pooled_auc: float  # comparing eyes across folds too, as the paper does
    roc: Roc
    confusion: Confusion

    @property
    def auc(self) -> float:
        return self.estimate.value

    def to_json(self) -> dict[str, Any]:
        bounds = {"auc_low": self.estimate.low, "auc_high": self.estimate.high}
        return {"auc": self.auc, **bounds, "pooled_auc": self.pooled_auc, "confusion": self.confusion}


@dataclass(frozen=True)
class Baseline:
    name: str
    auc: Estimate
    gain: Estimate  # the study's AUC minus this one's
    roc: Roc

    @property
    def beaten(self) -> bool:
        return self.gain.low > 0

    def to_json(self) -> dict[str, Any]:
        return {"name": self.name, "auc": self.auc, "gain": self.gain, "beaten": self.beaten}


@dataclass(frozen=True)
class Comparison:
    """One learner with one filter, had it been used in every outer fold."""

    learner: str
    filter: str
    columns: float  # the median number kept
    inner_log_loss: float
    inner_auc: float
    outer_auc: float
    chosen: int  # in how many outer folds
    fell_back: int


@dataclass(frozen=True)
class Predictor:
    column: str
    label: str
    stability: float
    sd: float
    sem: float
    frequency: int
    kept: int  # by how many models' filters
    final: bool
    higher_in: str | None  # the level with the higher mean
    shuffled: float  # the median stability at this rank when the labels are shuffled
    shuffled_high: float  # its 95th centile


@dataclass(frozen=True, repr=False)
class ProgressionStudy:
    eyes: StudyEyes
    run: NestedRun
    model: Model
    outer: Level
    inner: Level
    evaluation: Evaluation
    baselines: tuple[Baseline, ...]
    comparison: tuple[Comparison, ...]
    stability: tuple[Predictor, ...]  # steadiest first
    baseline_table: GroupTable
    stable_by_group: GroupTable
    notes: tuple[Note, ...]
    trust: str = "poor"  # good, caution or poor
    headline: str = ""
    summary: tuple[str, ...] = ()

    @property
    def cohort(self) -> Cohort:
        return self.eyes.cohort

    @property
    def plan(self) -> Plan:
        return self.run.validated.problem.plan

    @property
    def threshold(self) -> float:
        return self.run.validated.threshold(self.plan.outer_folds)

    def __repr__(self) -> str:
        return f"ProgressionStudy({self.run.pair.label}, outer AUC {self.outer.estimate.show()})"

    def choice(self, part: int, pair: Pair) -> dict[str, Any]:
        candidate = self.run.validated.candidates[part][pair]
        return {
            "learner": pair.learner,
            "filter": pair.filter,
            "setting": candidate.setting,
            "columns": [self.cohort.columns[column] for column in candidate.columns],
            "fell_back": candidate.fell_back,
            "threshold": self.run.validated.threshold(part),
        }

    def choices(self) -> list[dict[str, Any]]:
        """What each outer fold chose, and last the final model."""
        return [self.choice(part, pair) for part, pair in enumerate(self.run.validated.choices())]

    def to_json(self) -> dict[str, Any]:
        cohort, labelling = self.cohort, self.eyes.labelling
        *by_fold, final = self.choices()
        return {
            "format_version": 1,
            "protocol": "paper" if self.plan.paper else "default",
            "settings": self.plan,
            "device": cohort.device,
            "simulated": cohort.simulated,
            "outcome": cohort.outcome,
            "positive": cohort.levels[1],
            "definition": self.eyes.definition,
            "eyes": len(cohort.y),
            "patients": cohort.patient_count,
            "eyes_by_level": cohort.counts,
            "headline": self.headline,
            "summary": self.summary,
            "warnings": self.notes,
            "outer": self.outer,
            "inner": self.inner,
            "baselines": self.baselines,
            "calibration": self.evaluation.calibration,
            "decision_curve": self.evaluation.decision,
            "subgroups": self.evaluation.subgroups,
            "final": final,
            "folds": by_fold,
            "comparison": self.comparison,
            "stability": self.stability,
            "shuffled_leading_stability": self.run.stability.shuffled_by_rank[:, 0],
            "stable_by_group": self.stable_by_group,
            "baseline_table": self.baseline_table,
            "candidates": cohort.columns,
            "rows": cohort.account,
            "visits": labelling and {"eyes_given": labelling.eyes_given, "left_out": labelling.left_out},
        }
