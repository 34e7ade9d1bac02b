"""A clinic's limits as a versioned JSON file, which a study writes and a person may edit."""

import itertools
import math
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from kerato.clinical.limits import Band, Basis, ClinicLimits, Edge, Limit
from kerato.domain.catalogue import MEASURES
from kerato.domain.device import parse_device
from kerato.domain.errors import KeratoError, located
from kerato.domain.text import decode, read_capped, too_large

FILE_NAME = "limits.json"
FORMAT = "kerato-limits"
VERSION = 1
MAX_BYTES = 1_000_000
_REMEDY = "Give the limits.json that `kerato study repeatability` writes."

_Positive = Annotated[float, Field(gt=0, lt=1e6, allow_inf_nan=False)]


class _Stamp(BaseModel):
    format: str
    version: int


class _Band(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    kmax_up_to_d: _Positive | None  # null in the last band
    includes_edge: bool = True
    limit: _Positive | None  # null where there were too few eyes


class _File(_Stamp):
    model_config = ConfigDict(extra="forbid", strict=True)

    device: str
    simulated: bool = False
    measures: Annotated[dict[str, Annotated[list[_Band], Field(min_length=1)]], Field(min_length=1)]


def limits_text(limits: ClinicLimits) -> str:
    measures = {
        name: [
            _Band(
                kmax_up_to_d=band.edge.kmax_d if math.isfinite(band.edge.kmax_d) else None,
                includes_edge=band.edge.included,
                limit=band.limit.value if band.limit else None,
            )
            for band in bands
        ]
        for name, bands in limits.measures.items()
    }
    file = _File(format=FORMAT, version=VERSION, device=limits.device, simulated=limits.simulated, measures=measures)
    return file.model_dump_json(indent=2) + "\n"


def read_limits(path: Path) -> ClinicLimits:
    """`path` is the file, or the study's folder."""
    file = path / FILE_NAME if path.is_dir() else path
    return parse_limits(read_capped(file, MAX_BYTES, "a limits file", _REMEDY), str(file))


def parse_limits(content: str | bytes, source: str) -> ClinicLimits:
    if len(content) > MAX_BYTES:
        raise too_large(source, MAX_BYTES, "a limits file")
    text = content if isinstance(content, str) else decode(content, source)
    _check_stamp(text, source)
    try:
        file = _File.model_validate_json(text)
    except ValidationError as error:
        fault = error.errors()[0]
        problem = f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}"
        raise KeratoError(located(problem, file=source, remedy=_REMEDY)) from error
    measures = {name: _bands(name, bands, source) for name, bands in file.measures.items()}
    return ClinicLimits(parse_device(file.device), measures, file.simulated)


def _check_stamp(text: str, source: str) -> None:
    try:
        stamp = _Stamp.model_validate_json(text)
    except ValidationError:
        stamp = None
    if stamp is None or stamp.format != FORMAT:
        raise KeratoError(located("This is not a limits file", file=source, remedy=_REMEDY))
    if stamp.version != VERSION:
        problem = f"The file has format version {stamp.version}, and this Kerato reads version {VERSION}"
        raise KeratoError(located(problem, file=source, remedy="Upgrade Kerato, or run the study again."))


def _bands(name: str, bands: list[_Band], source: str) -> tuple[Band, ...]:
    if name not in MEASURES:
        remedy = "Use a name from the list of measures, such as kmax_d."
        raise KeratoError(located("No measure has this name", file=source, value=name, remedy=remedy))
    edges = [Edge(band.kmax_up_to_d or math.inf, band.includes_edge) for band in bands]
    if math.isfinite(edges[-1].kmax_d) or any(low.kmax_d >= high.kmax_d for low, high in itertools.pairwise(edges)):
        remedy = "List them by rising kmax_up_to_d, with null in the last."
        raise KeratoError(located(f"The bands of {name} do not cover each Kmax once", file=source, remedy=remedy))
    return tuple(
        Band(edge, Limit(band.limit, Basis.CLINIC) if band.limit else None)
        for edge, band in zip(edges, bands, strict=True)
    )
