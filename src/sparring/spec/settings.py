"""The base of every group of settings, and short messages for the values it refuses."""

from collections.abc import Mapping
from typing import Annotated, Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from sparring.spec.errors import UserError, suggestion
from sparring.spec.synonyms import meant_by


class Settings(BaseModel):
    """Typed values. The docstring under each is its help text, in recipes and in the manual."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        validate_default=True,
        defer_build=True,
    )


Share = Annotated[float, Field(ge=0, le=1)]
Names = Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]
"""A list of names. One name may be given without brackets."""

S = TypeVar("S", bound=BaseModel)


def validated(model: type[S], values: Mapping[str, Any], section: str) -> S:
    """`values` as a `model`, or an error that names the first bad key as the user would type it."""
    for name, field in model.model_fields.items() if section != "game" else ():
        if values.get(name) is True and field.annotation in (int, float):  # Pydantic would take 1.
            raise UserError(f"{section}.{name} cannot be true: it should be a number.")
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise UserError(_explain(model, error.errors()[0], section)) from None


def _explain(model: type[BaseModel], problem: Mapping[str, Any], section: str) -> str:
    name, given = str(problem["loc"][0]) if problem["loc"] else "", problem["input"]
    key = f"{section}.{name}".rstrip(".")
    if problem["type"] == "extra_forbidden":
        known = [f"{section}.{field}" for field in model.model_fields]
        # The names of a game's options and terms are its author's, and mean what they like.
        meant = meant_by(name, known, synonyms=section.split(".")[0] not in ("game", "reward"))
        return f"{key} is not a setting.{suggestion(key, [meant] if meant else known)}"
    if problem["type"] == "missing":
        return f"{key} needs a value."
    if problem["type"] == "literal_error":
        choices = [str(choice) for choice in get_args(model.model_fields[name].annotation)]
        return f"{key} cannot be {given!r}.{suggestion(str(given), choices)}"
    if name and get_origin(model.model_fields[name].annotation) is dict:
        key = ".".join([section, *map(str, problem["loc"][:2])])
    reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    return f"{key} cannot be {given!r}: {reason}." if name else f"{section}: {reason}."
