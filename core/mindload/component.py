"""The base of every component: a frozen pydantic model whose fields are its settings."""

from __future__ import annotations

import inspect
import json
import pkgutil
from collections.abc import Callable, Collection, Iterator, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar, Literal, Self, TypeVar, get_origin

from pydantic import BaseModel, Field, ValidationInfo, ValidatorFunctionWrapHandler, model_serializer, model_validator

from .errors import MindloadError, require, suggestion
from .settings import Settings, plain_keys


class Component(Settings):
    """Something that an experiment can name. The first line of a subclass's docstring is its summary in listings.

    Its fields are its settings. One whose type is a kind of component takes an instance, a name, or a table with `use`
    and settings. One with `exclude=True` holds a Python object that no file can. One with `repr=False` is too
    technical for a methods section.

    Attributes
    ----------
    name : str
        By which experiments use it: lower-case words and hyphens.
    citation : str
        Works to cite, parted by "; ".
    phrase : str
        Its words in a report's methods, such as "a band-pass of {low}–{high} Hz". Braces name its settings,
        those that hold components too, or keys of `phrase_values`. Without one, the summary serves.
    caveat : {"", "simulated", "random weights"}
        Why its results say nothing of real accuracy. Reports show it beside them.
    needs, extra : tuple of str, str
        Optional modules that it imports, and the extra of mindload that installs them.
    needs_source : bool
        Whether it works only with another dataset beside the target.
    """

    kind: ClassVar[str]
    name: ClassVar[str]
    citation: ClassVar[str] = ""
    phrase: ClassVar[str] = ""
    caveat: ClassVar[Literal["", "simulated", "random weights"]] = ""
    extra: ClassVar[str] = ""
    needs: ClassVar[tuple[str, ...]] = ()
    needs_source: ClassVar[bool] = False
    default_registry: ClassVar[Callable[[], Any]]  # set by the registry's module

    alias: str = Field("", description="A name of your own, used in results.")

    @property
    def label(self) -> str:
        """What results call it."""
        return self.alias or self.name

    @property
    def id(self) -> str:
        """The kind, name and settings as text. Equal for components that differ only in aliases."""
        return json.dumps([self.kind, _plain(self, aliases=False)], sort_keys=True)

    def __hash__(self) -> int:
        return hash(self.id)

    @classmethod
    def summary(cls) -> str:
        """The first line of its docstring."""
        return (inspect.getdoc(cls) or "").partition("\n")[0]

    @classmethod
    def named(cls, spec: str | Mapping[str, Any]) -> Self:
        """The installed component of this kind with that name or table, as in `Specialist.named("NAME")`."""
        return cls.model_validate(spec)

    @classmethod
    def settings_for(cls, value: Any) -> dict[str, Any] | None:
        """The settings under which it stands for a Python object, or for a table without `use`; None if it does not."""
        return None

    def phrase_values(self, caps: Collection[int]) -> dict[str, str]:
        """Words for those braces of `phrase` where a setting's own value will not do. `caps` are channel counts.

        The key "citation" replaces `citation`, where the settings decide which work to cite.
        """
        return {}

    def inputs(self) -> tuple[Path, ...]:
        """Files or folders whose content, beside the settings, decides what this component computes."""
        return ()

    @classmethod
    def from_format_1(cls, settings: dict[str, Any]) -> dict[str, Any]:
        """Settings from a file of format 1, with what later ones add set so that they mean what they meant."""
        return settings

    def check_installed(self) -> None:
        """Raise NotPossibleError unless it and all its parts have what they need."""
        for part in self.walk():
            require(part.needs, part.extra, f"The {part.kind} '{part.name}'")
            part.check_ready()

    def check_ready(self) -> None:
        """Raise NotPossibleError if something that it needs, such as weights, is missing. Called before any work."""

    def nested(self) -> dict[str, list[Component]]:
        """The settings that hold components."""
        held = {key: value if isinstance(value, tuple) else (value,) for key, value in self}
        return {key: list(items) for key, items in held.items() if items and isinstance(items[0], Component)}

    def walk(self) -> Iterator[Component]:
        """This component and all that are nested in its settings, at any depth."""
        yield self
        for children in self.nested().values():
            for child in children:
                yield from child.walk()

    def rewritten(self, change: Callable[[Component], Component]) -> Self:
        """A copy with `change` applied to every nested component, and then to this one."""

        def visit(value: Any) -> Any:
            if isinstance(value, tuple):
                return tuple(map(visit, value))
            return value.rewritten(change) if isinstance(value, Component) else value

        return change(self.model_validate({key: visit(value) for key, value in self}))  # type: ignore[return-value]

    def updated(self, settings: Mapping[str, Any], context: Mapping[str, Any] | None = None) -> Self:
        """A validated copy with other settings. A key may be a path through nested components: `part.view.setting`."""
        component = self
        own: dict[str, Any] = {}
        for path, value in settings.items():
            key, _, rest = path.partition(".")
            field = key.lower().replace("-", "_")
            if isinstance(value, Mapping) and not rest and "use" not in value:
                inner = dict(value)
            else:
                inner = {rest: value} if rest else {}
            current = own.get(field, getattr(component, field, None))
            if inner and isinstance(current, Component):
                own[field] = current.updated(inner, context)
            elif inner and field not in type(self).model_fields:
                labels = {part.label for part in list(self.walk())[1:]}
                if key not in labels:
                    hint = suggestion(key, [*labels, *type(self).model_fields])
                    raise MindloadError(f"{self.label} has no setting or part '{key}'. {hint}")
                component = component._with_part(key, inner, context)
            elif rest:
                own[field] = {**(current if isinstance(current, Mapping) else {}), rest: value}
            else:
                own[field] = value
        return self.model_validate(dict(component) | own, context=context)

    def _with_part(self, label: str, settings: Mapping[str, Any], context: Mapping[str, Any] | None) -> Self:
        """A copy in which the parts with that label have these settings. If kinds share it, the settings choose one."""
        named = [part for part in self.walk() if part.label == label]
        having = [part for part in named if any(key.partition(".")[0] in type(part).model_fields for key in settings)]
        meant = ((having or named)[0].kind, label)
        return self.rewritten(
            lambda part: part.updated(settings, context) if (part.kind, part.label) == meant else part
        )

    @model_validator(mode="wrap")
    @classmethod
    def _resolve(cls, value: Any, handler: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Self:
        if isinstance(value, cls):
            return value
        if isinstance(value, str) or "name" not in vars(cls) or (isinstance(value, Mapping) and "use" in value):
            return registry_in(info.context).resolve(cls, value, info.context or {})
        if isinstance(value, Mapping):
            value = {key: cls._spelt_out(key, setting) for key, setting in plain_keys(value).items()}
            if (info.context or {}).get("format") == 1:
                value = cls.from_format_1(value)
        return cls._checked(value, handler, cls.name)

    @classmethod
    def _spelt_out(cls, key: str, setting: Any) -> Any:
        """Let one value stand for a list of it, and `classifier = { c = 2 }` adjust the default without naming it."""
        field = cls.model_fields.get(key)
        if field is None:
            return setting
        if get_origin(field.annotation) is tuple and isinstance(setting, str | int | float):
            return (setting,)
        if field.is_required() or not isinstance(setting, Mapping) or "use" in setting:
            return setting
        if inspect.isclass(field.annotation) and issubclass(field.annotation, Component):
            return {**({"use": field.default} if isinstance(field.default, str) else field.default), **setting}
        return setting

    @model_serializer
    def _with_name(self) -> dict[str, Any]:
        # Pydantic would dump a member by its declared base type, and so lose its name and settings.
        return _plain(self)


def registry_in(context: Mapping[str, Any] | None) -> Any:
    """The `Registry` that a validation was given, or else that of the installed plugins."""
    return (context or {}).get("registry") or Component.default_registry()


def _plain(value: Any, aliases: bool = True) -> Any:
    """As a file would hold it."""
    if isinstance(value, BaseModel):
        fields = type(value).model_fields
        settings = {key: item for key, item in value if item is not None and not fields[key].exclude}
        if not (aliases and settings.get("alias")):
            settings.pop("alias", None)
        value = {"use": value.name, **settings} if isinstance(value, Component) else settings
    if isinstance(value, Mapping):
        return {key: _plain(item, aliases) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [_plain(item, aliases) for item in value]
    return str(value) if isinstance(value, Path) else value


C = TypeVar("C", bound=Component)


def find_components(package: str, kind: type[C]) -> list[type[C]]:
    """The named components of a kind that a package defines. Modules that start with `_` are not imported."""
    found = []
    for module in pkgutil.iter_modules(import_module(package).__path__):
        if not module.name.startswith("_"):
            name = f"{package}.{module.name}"
            classes = [cls for _, cls in inspect.getmembers(import_module(name), inspect.isclass)]
            found += [
                cls for cls in classes if cls.__module__ == name and issubclass(cls, kind) and "name" in vars(cls)
            ]
    return found
