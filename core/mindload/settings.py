"""Settings that users write: frozen, checked once, and refused with the key, the cause and the nearest valid name."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from .errors import MindloadError, suggestion

# A path in an experiment file is relative to that file.
LocalPath = Annotated[
    Path, AfterValidator(lambda path, info: ((info.context or {}).get("folder", Path()) / path.expanduser()).resolve())
]


def by_name(default: str | Mapping[str, Any] | tuple[Any, ...], **options: Any) -> Any:
    """Declare a setting that holds components, whose default is given by registered name and so needs no import.

    Parameters
    ----------
    default : str, dict or tuple
        A name, a table with `use`, or a tuple of those.
    **options
        For pydantic's `Field`, such as `description`.

    Examples
    --------
    >>> view: View = by_name("my-view", description="The features.")
    """
    return Field(default, **options)


class Settings(BaseModel):
    """A frozen model that refuses unknown keys, and whose errors name the setting and the nearest valid one."""

    model_config = ConfigDict(frozen=True, extra="forbid", validate_default=True, defer_build=True, allow_inf_nan=False)

    @classmethod
    def model_validate(cls, obj: Any, **options: Any) -> Self:
        with _explaining(getattr(cls, "name", "experiment")):
            return super().model_validate(obj, **options)

    @classmethod
    def _checked(cls, settings: Any, validate: Callable[[Any], Self], owner: str) -> Self:
        if isinstance(settings, Mapping):
            unknown = sorted(settings.keys() - cls.model_fields.keys())
            if unknown:
                raise MindloadError(
                    f"{owner} has no setting '{unknown[0]}'. {suggestion(unknown[0], cls.model_fields)}"
                )
        with _explaining(owner):
            return validate(settings)


def plain_keys(table: Mapping[str, Any]) -> dict[str, Any]:
    """A table with keys as the code spells them: `Inner-Folds` becomes `inner_folds`."""
    plain = {key.lower().replace("-", "_"): value for key, value in table.items()}
    if len(plain) < len(table):
        raise MindloadError(f"One setting appears twice among {', '.join(table)}. Keep one spelling.")
    return plain


@contextmanager
def _explaining(owner: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        first, *_ = faults = error.errors()
        same_key = (fault["msg"] for fault in faults if fault["loc"][:1] == first["loc"][:1])
        causes = ", or ".join(dict.fromkeys(message.removeprefix("Value error, ") for message in same_key))
        given = "" if first["type"] == "missing" else f" = {first['input']!r}"
        setting = f".{first['loc'][0]}{given}" if first["loc"] else ""
        raise MindloadError(f"{owner}{setting}: {causes}.") from None
