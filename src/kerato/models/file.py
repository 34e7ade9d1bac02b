"""The model file: versioned plain data that proves itself on loading."""

import hashlib
import json
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, ValidationError, model_validator

from kerato.domain.errors import KeratoError, located
from kerato.domain.text import decode, read_capped, too_large
from kerato.models.card import Card
from kerato.models.checks import CheckCase, check_cases, replay
from kerato.models.inputs import MOST_CATEGORIES, Input, column_names
from kerato.models.ordinal import OrdinalParameters
from kerato.models.parameters import Parameters
from kerato.models.part import Name, Plain
from kerato.models.risk import RiskParameters

FORMAT = "kerato-model"
FORMAT_VERSION = 1
LARGEST_BYTES = 64 * 2**20
MOST_LEVELS = 20
MOST_INPUTS = 2000
BUILTIN_FOLDER = Path(__file__).with_name("builtin")
_FREE_WORDS = ("title", "origin", "cohort")  # of the card; these and the name may be reworded


class Model(Plain):
    format: Literal["kerato-model"]
    format_version: Literal[1]
    name: Name
    card: Card
    levels: tuple[Name, ...] = Field(min_length=2, max_length=MOST_LEVELS)  # healthy or stable first
    inputs: tuple[Input, ...] = Field(max_length=MOST_INPUTS)
    parameters: Annotated[OrdinalParameters | RiskParameters, Field(discriminator="kind")]
    checks: tuple[CheckCase, ...] = Field(min_length=1, max_length=100)

    @model_validator(mode="after")
    def _sound(self) -> Self:
        for what, names in (("levels", self.levels), ("inputs", [term.name for term in self.inputs])):
            if len(set(names)) < len(names):
                raise ValueError(f"two {what} have the same name")
        self.parameters.check(self.inputs, len(self.levels))
        if self.parameters.holds_patient_data and not self.card.holds_patient_data:
            raise ValueError("the parameters hold training rows, but the card does not say holds_patient_data")
        replay(self.checks, self.parameters, self.inputs, len(self.levels))
        return self

    @property
    def columns(self) -> tuple[str, ...]:
        return column_names(self.inputs)

    @property
    def is_risk(self) -> bool:
        return isinstance(self.parameters, RiskParameters)

    @property
    def event(self) -> str:
        """What it means for an eye not to be in the first level."""
        if self.is_risk:
            return "progression"
        return "any keratoconus" if self.card.first_level_healthy else f"a level above '{self.levels[0]}'"

    def with_card(self, **fields: Any) -> Self:
        return self.model_copy(update={"card": self.card.model_copy(update=fields)})

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Bare probabilities from model columns. `scoring` applies the rules on who may be scored."""
        return self.parameters.probabilities(X, self.inputs)


def new_model(name: str, card: Card, levels: Sequence[str], inputs: Sequence[Input], parameters: Parameters) -> Model:
    parameters.check(inputs, len(levels))
    fields = {"name": name, "card": card, "levels": levels, "inputs": inputs, "parameters": parameters}
    return _validated({"format_version": FORMAT_VERSION, **fields, "checks": check_cases(parameters, inputs)}, name)


def builtin_names() -> list[str]:
    return sorted(path.stem for path in BUILTIN_FOLDER.glob("*.json"))


def load_model(source: "str | Path | Model") -> Model:
    """A model from its file, a study's folder or a built-in model's name."""
    if isinstance(source, Model):
        return source
    path = Path(source)
    if (name := str(source).casefold()) in builtin_names() and not path.is_file():
        return _builtin(name)
    if path.is_dir():
        path /= "model.json"
    remedy = f"Give a model file, or a built-in model: {', '.join(builtin_names())}."
    return parse_model(read_capped(path, LARGEST_BYTES, "a model file", remedy), str(path))


def parse_model(content: bytes, source: str) -> Model:
    if len(content) > LARGEST_BYTES:
        raise too_large(source, LARGEST_BYTES, "a model file")
    remedy = "Give the model.json that a study wrote."
    text = decode(content, source)
    try:
        data = json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise KeratoError(located(f"It is not valid JSON: {error}", file=source, remedy=remedy)) from error
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise KeratoError(located("It is not a Kerato model file", file=source, remedy=remedy))
    if isinstance(version := data.get("format_version"), int) and version > FORMAT_VERSION:
        problem = f"It is in model format {version}, and this Kerato reads format {FORMAT_VERSION}"
        raise KeratoError(located(problem, file=source, remedy="Upgrade Kerato."))
    checksum = data.pop("checksum", None)  # a file written by hand has none
    model = _validated(data, source)
    if checksum is not None and checksum != _checksum(data):
        problem = "The model is refused: it was changed after Kerato wrote it, and no longer matches its checksum"
        remedy = "Use an unchanged copy. To add a device, validate the model on it (kerato validate)."
        raise KeratoError(located(problem, file=source, remedy=remedy))
    return model


def model_text(model: Model) -> str:
    """JSON that a person can read, but for a risk model's arrays, which would fill a line for each number."""
    data = model.model_dump(mode="json", exclude_none=True)
    parts = [
        f'  "{key}": '
        + json.dumps(value, indent=None if key == "parameters" and model.is_risk else 2).replace("\n", "\n  ")
        for key, value in {**data, "checksum": _checksum(data)}.items()
    ]
    return "{\n" + ",\n".join(parts) + "\n}\n"


def _checksum(data: dict[str, Any]) -> str:
    """Of the content, so that a file may be laid out afresh by an editor, even one that writes 1.0 as 1."""
    card = {key: value for key, value in data["card"].items() if key not in _FREE_WORDS}
    text = json.dumps({**data, "name": "", "card": card}, sort_keys=True)
    return hashlib.sha256(re.sub(r"\.0\b", "", text).encode()).hexdigest()


@cache
def _builtin(name: str) -> Model:
    return parse_model((BUILTIN_FOLDER / f"{name}.json").read_bytes(), name)


def _validated(data: dict[str, Any], source: str) -> Model:
    try:
        with np.errstate(all="ignore"):  # absurd parameters fail their check cases
            return Model.model_validate({"format": FORMAT, **data})
    except ValidationError as error:
        first = error.errors(include_url=False, include_input=False)[0]
        place = ".".join(map(str, first["loc"]))[:200]
        fault = first["msg"].removeprefix("Value error, ")
        problem = f"The model is refused: {f'at {place}, ' if place else ''}{fault[:1].lower()}{fault[1:1000]}"
        raise KeratoError(located(problem, file=source, remedy="Correct it, or use an unchanged copy.")) from error


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(pairs) > MOST_INPUTS * MOST_CATEGORIES:
        raise ValueError(f"an object has {len(pairs):,} keys")
    found: dict[str, Any] = {}
    for key, value in pairs:
        key.encode()  # half of a surrogate pair is a ValueError here, and would crash the validator
        if key in found:
            raise ValueError(f"the key '{key[:60]}' stands twice")
        found[key] = value
    return found
