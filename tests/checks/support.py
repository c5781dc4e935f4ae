"""Shorthands for reading findings."""

from pytest_toolspec import check, load


def found(check_id, spec, **settings):
    return [finding for finding in check(load(spec, **settings)) if finding.check == check_id]


def severities(check_id, spec, **settings):
    return [finding.severity for finding in found(check_id, spec, **settings)]


def named(*names, **fields):
    """Paths with one operation each. None stands for no operationId."""
    return {
        f"/p{index}": {
            "get": {"summary": f"Do thing {index}", **fields}
            | ({"operationId": name} if name else {})
        }
        for index, name in enumerate(names)
    }


def sharing(schema, count):
    """Paths whose operations all take this schema as their body."""
    body = {"required": True, "content": {"application/json": {"schema": schema}}}
    return {
        f"/p{n}": {"post": {"operationId": f"t{n}", "summary": f"Do {n}", "requestBody": body}}
        for n in range(count)
    }
