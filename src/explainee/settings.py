"""The base of every block of the configuration."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError

from explainee.errors import InputError

Name = Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*$", max_length=100)]


class Settings(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        defer_build=True,  # a job validates one block at most
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
        serialize_by_alias=True,
    )


def checked[Kind: BaseModel](kind: type[Kind], options: Mapping[str, Any]) -> Kind:
    """The keyword arguments of a Python call."""
    try:
        return kind.model_validate(options)
    except ValidationError as error:
        faults = "; ".join(f"`{(*f['loc'], 'options')[0]}`: {f['msg']}" for f in error.errors())
        raise InputError(f"{faults}. The options are {', '.join(kind.model_fields)}.") from None
