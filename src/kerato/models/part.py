"""What every part of a model file is made of."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, GetCoreSchemaHandler

LONGEST_NAME = 200
LARGEST_NUMBER = 1e100  # so that sums of products cannot overflow

Name = Annotated[str, Field(min_length=1, max_length=LONGEST_NAME)]
Prose = Annotated[str, Field(max_length=5000)]
Share = Annotated[float, Field(ge=0, le=1)]
Number = Annotated[float, Field(ge=-LARGEST_NUMBER, le=LARGEST_NUMBER)]


class Plain(BaseModel):
    """A misspelt key is an error, since ignoring it could drop a safeguard."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> Any:
        _stop_at_first_fault(schema := handler(source))
        return schema


def _stop_at_first_fault(schema: Any) -> None:
    """In every list of every part. A report of each fault in a list of millions would fill the memory."""
    if isinstance(schema, dict) and schema.get("type") == "tuple":
        schema["fail_fast"] = True
    for inner in schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else ():
        _stop_at_first_fault(inner)
