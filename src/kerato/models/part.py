"""What every part of a model file is made of."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

LONGEST_NAME = 200
LARGEST_NUMBER = 1e100  # so that sums of products cannot overflow

Name = Annotated[str, Field(min_length=1, max_length=LONGEST_NAME)]
Prose = Annotated[str, Field(max_length=5000)]
Share = Annotated[float, Field(ge=0, le=1)]
Number = Annotated[float, Field(ge=-LARGEST_NUMBER, le=LARGEST_NUMBER)]


class Plain(BaseModel):
    """A misspelt key is an error, since ignoring it could drop a safeguard."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)
