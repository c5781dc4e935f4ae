"""Which operations become tools, and which settings apply to each."""

from collections.abc import Iterator, Mapping
from dataclasses import fields, replace

from pytest_toolspec.errors import SettingsError
from pytest_toolspec.settings import Settings, ToolSettings, glob_matches, updated
from pytest_toolspec.spec.locations import Location, as_flag
from pytest_toolspec.spec.model import Operation
from pytest_toolspec.spec.reader import Spec
from pytest_toolspec.tools.model import SAFE_METHODS
from pytest_toolspec.tools.naming import derived_name, repaired_name
from pytest_toolspec.values import Json, JsonObject, suggestion

EXTENSION = "x-toolspec-"
# A spec may come from a fork, so it can shape its tools but not what is read or run.
_SPEC_WIDE = frozenset(
    {"include", "exclude", "exclude_deprecated", "read_only", "prefix", "body", "expose_headers"}
    | {"rename_arguments", "hide", "fixed", "credential_parameters", "ordinary_parameters"}
    | {"multi_segment"}
)
_NO_SETTINGS = ToolSettings()


def selects(selector: str, operation: Operation) -> bool:
    """Whether `listPets`, `tag:pets`, `method:GET`, `path:/pets/*` or `GET /pets*` fits."""
    return any(
        glob_matches(_canonical(selector), handle) for handle in _handles(operation, selector)
    )


def _canonical(selector: str) -> str:
    if selector.lower().startswith("method:"):
        return f"method:{selector[7:].upper()}"
    method, space, path = selector.partition(" /")
    if space and (method.isalpha() or method == "*"):
        return f"{method.upper()} /{path}"
    return f"path:{selector}" if selector.startswith("/") else selector


def _handles(operation: Operation, selector: str) -> Iterator[str]:
    """What a selector of this kind is compared with."""
    selector = _canonical(selector)
    if selector.startswith("tag:"):
        yield from (f"tag:{tag}" for tag in operation.tags)
    elif selector.startswith("method:"):
        yield f"method:{operation.method}"
    elif selector.startswith("path:"):
        yield f"path:{operation.path}"
    elif " /" in selector:
        yield operation.label
    if not selector.startswith(("tag:", "method:", "path:")):
        given = operation.extensions.get(f"{EXTENSION}name")
        names = [name for name in (operation.operation_id, given) if isinstance(name, str)]
        yield from [*names, *map(repaired_name, names)] or [derived_name(operation)]


def with_spec_settings(spec: Spec, settings: Settings) -> Settings:
    """Add the top-level `x-toolspec-*` of a spec. The user's own settings come first."""
    written = extension_values(spec.root.extensions())
    if not written:
        return settings
    if unknown := sorted(written.keys() - _SPEC_WIDE):
        reason = f"{EXTENSION}{unknown[0]} cannot be set here.{suggestion(unknown[0], _SPEC_WIDE)}"
        raise misuse(reason, spec, spec.root.at / f"{EXTENSION}{unknown[0]}")
    try:
        return updated(updated(Settings(), written, EXTENSION), _stated(settings))
    except SettingsError as error:
        raise misuse(error.reason, spec, spec.root.at) from None


def select(spec: Spec, settings: Settings) -> list[Operation]:
    """The chosen operations. Raises SettingsError for a selector that fits none."""
    for key in ("include", "exclude", "aliases", "descriptions", "tools"):
        for selector in getattr(settings, key):
            if not any(fits(selector, op, settings) for op in spec.operations):
                known = {h for op in spec.operations for h in _handles(op, selector)}
                known |= {f"tag:{tag}" for op in spec.operations for tag in op.tags}
                hint = suggestion(_canonical(selector), sorted(known))
                raise SettingsError(f"{key}: {selector!r} matches no operation.{hint}", spec.file)
    chosen = [operation for operation in spec.operations if _is_chosen(operation, settings)]
    if spec.operations and not chosen:
        raise SettingsError("the settings leave none of its operations selected", spec.file)
    return chosen


def fits(selector: str, operation: Operation, settings: Settings) -> bool:
    """Like `selects`, but a tool also answers to its alias and to its prefixed name."""
    bare = selector.removeprefix(settings.prefix)
    aliased = (key for key, name in settings.aliases.items() if name in (selector, bare))
    return any(selects(each, operation) for each in {selector, bare, *aliased})


def _is_chosen(operation: Operation, settings: Settings) -> bool:
    return not (
        (settings.include and not any(fits(s, operation, settings) for s in settings.include))
        or any(fits(s, operation, settings) for s in settings.exclude)
        or as_flag(operation.extensions.get(f"{EXTENSION}exclude"))
        or (settings.exclude_deprecated and operation.deprecated)
        or (settings.read_only and operation.method not in SAFE_METHODS)
    )


def written_settings(spec: Spec, operation: Operation) -> ToolSettings:
    """The `x-toolspec-*` of an operation and its path item."""
    written = extension_values(operation.extensions)
    if as_flag(written.pop("exclude", False)) is None:
        raise misuse(f"{EXTENSION}exclude must be true or false here", spec, operation.at)
    if written.get("hide") is True:
        reason = f"{EXTENSION}hide lists arguments. To leave a tool out, write {EXTENSION}exclude"
        raise misuse(reason, spec, operation.at)
    try:
        return updated(_NO_SETTINGS, written, EXTENSION) if written else _NO_SETTINGS
    except SettingsError as error:
        raise misuse(error.reason, spec, operation.at) from None


def tool_settings(spec: Spec, operation: Operation, settings: Settings) -> ToolSettings:
    """What the spec says of a tool, overlaid with each entry of the settings that fits it."""
    own = written_settings(spec, operation)
    for selector, name in settings.aliases.items():
        own = replace(own, name=name) if selects(selector, operation) else own
    for selector, text in settings.descriptions.items():
        own = replace(own, description=text) if fits(selector, operation, settings) else own
    for selector, entry in settings.tools.items():
        if fits(selector, operation, settings):
            own = updated(own, {**_stated(entry), "hide": (*own.hide, *entry.hide)})
    return own


def extension_values(extensions: Mapping[str, Json]) -> JsonObject:
    """`x-toolspec-a-b` as `a_b`. `x-toolspec-ignore` is left to the checks."""
    return {
        key.removeprefix(EXTENSION).replace("-", "_"): value
        for key, value in extensions.items()
        if key.startswith(EXTENSION) and key != f"{EXTENSION}ignore"
    }


def misuse(reason: str, spec: Spec, at: Location) -> SettingsError:
    return SettingsError(reason, at.file, spec.line(at))


def _stated(settings: Settings | ToolSettings) -> JsonObject:
    defaults = type(settings)()
    values = {field.name: getattr(settings, field.name) for field in fields(settings)}
    return {name: value for name, value in values.items() if value != getattr(defaults, name)}
