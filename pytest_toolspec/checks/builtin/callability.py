"""Whether any call of a tool can succeed."""

from collections import defaultdict
from collections.abc import Iterator

from pytest_toolspec.checks.model import Audit, Flaw, tool_check
from pytest_toolspec.checks.places import argument_location, cause_at, some_names
from pytest_toolspec.checks.satisfiability import Satisfiability
from pytest_toolspec.spec.locations import Location
from pytest_toolspec.spec.model import TEMPLATE_VARIABLE
from pytest_toolspec.spec.sources import is_url, url_label
from pytest_toolspec.tools.model import Argument, Tool
from pytest_toolspec.values import suggestion


def _left_to_the_caller(audit: Audit) -> Iterator[Flaw]:
    needing: dict[str, list[tuple[Tool, Argument]]] = defaultdict(list)
    for tool in audit.toolset:
        for argument in tool.arguments:
            if argument.required and argument.supplier == "caller":
                needing[f"{argument.location} {argument.wire_name.lower()}"].append(
                    (tool, argument)
                )
    for subject, uses in needing.items():
        tool, argument = min(uses, key=lambda use: use[0].name)
        yield Flaw(
            f"the required {argument.location} {argument.wire_name!r} is hidden and has no value",
            fix="Set it in `fixed`, offer it with `expose_headers`, or pass it in `headers=`.",
            at=argument_location(tool, argument.name),
            evidence=f"needed by {some_names(each.name for each, _ in uses)}",
            cause="a required hidden header has no value",
            subject=subject,
            severity="warning",
        )
    if lost := [tool for tool in audit.toolset if tool.method and not _has_server(tool)]:
        first = next((url_label(tool.servers[0]) for tool in lost if tool.servers), None)
        yield Flaw(
            "there is no server to send requests to",
            fix="Give the spec a server with an absolute URL, or use the setting `server`.",
            at=_servers_location(lost[0], audit),
            evidence=f"{f'only {first!r}' if first else 'none'} for {some_names(tool.name for tool in lost)}",
            cause="no server",
            subject="server",
            severity="warning",
        )


def _needs_a_value(tool: Tool, audit: Audit) -> bool:
    return "required" in tool.parameters or "{" in tool.route


@tool_check(applies=_needs_a_value, on_spec=_left_to_the_caller)
def callable_(tool: Tool, audit: Audit) -> Iterator[Flaw]:
    """No call of a tool can succeed.

    - Error: no parameter fills a variable of the path; nothing satisfies the schema of a required
      argument, as when its bounds cross, its `enum` is of another type, its `allOf` contradicts
      itself, or it must contain itself.
    - Warning, once per spec: a required header is hidden from the model and has no value; there is
      no absolute server URL. The code that makes the calls must then supply them.

    Bad:

    ```yaml
    /cats/{id}:
      get: {operationId: getCat}
    ```

    Good:

    ```yaml
    /cats/{id}:
      get:
        operationId: getCat
        parameters:
          - {name: id, in: path, required: true, schema: {type: integer}}
    ```
    """
    filled = {argument.wire_name for argument in tool.arguments if argument.location == "path"}
    filled |= {credential.name for credential in tool.credentials if credential.location == "path"}
    for variable in TEMPLATE_VARIABLE.findall(tool.route):
        if variable not in filled:
            others = [f"{each.location} {each.wire_name}" for each in tool.arguments]
            yield Flaw(
                f"no parameter fills {{{variable}}} in the path",
                fix=f"Declare {variable!r} with 'in: path'.{suggestion(variable, sorted(filled))}",
                evidence=f"declared: {', '.join(others[:10]) or 'nothing'}",
                cause="a path variable has no parameter",
                subject=f"path {variable}",
            )
    for name in tool.parameters.get("required", ()):
        schema = tool.parameters.get("properties", {}).get(name, {})
        if obstacle := audit.once(_satisfiability)[id(tool.defs)].obstacle(schema):
            yield Flaw(
                f"no value satisfies the required argument {'.'.join((name, *obstacle.path))!r}",
                fix="Correct the schema, or replace it with the tool's setting `schemas`.",
                at=obstacle.at or argument_location(tool, name),
                evidence=obstacle.reason,
                cause=cause_at("nothing satisfies the schema", obstacle.at, tool, audit),
                subject=f"argument {name}",
            )


def _satisfiability(audit: Audit) -> dict[int, Satisfiability]:
    tables = {id(tool.defs): tool.defs for tool in audit.toolset}
    return {key: Satisfiability(table) for key, table in tables.items()}


def _has_server(tool: Tool) -> bool:
    return bool(tool.servers) and is_url(tool.servers[0]) and "{" not in tool.servers[0]


def _servers_location(tool: Tool, audit: Audit) -> Location | None:
    if tool.operation is None or audit.spec is None:
        return None
    holders = (tool.operation.node, tool.operation.path_item, audit.spec.root)
    return next((holder.at / "servers" for holder in holders if holder.has("servers")), None)
