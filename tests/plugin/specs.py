"""Small specs and files that the plugin's tests share."""

from tests.support import document, parameter

STATIC = "--toolspec-examples=0"
USER_TEST = "def test_mine():\n    pass\n"


def named(*names, **top):
    """A sound operation for each name. A name with a dot in it fails `name-regex`."""
    paths = {
        f"/things{index}": {
            "get": {
                "operationId": name,
                "summary": f"Fetch the things of kind {index}",
                "parameters": [parameter("limit", "integer", description="How many")],
            }
        }
        for index, name in enumerate(names)
    }
    return document(paths, **top)


def failures(result):
    """The node ids in pytest's short summary of failures."""
    lines = [line for line in result.outlines if line.startswith("FAILED ")]
    return [line.removeprefix("FAILED ").partition(" - ")[0] for line in lines]


def closing_summary(result):
    lines = result.outlines
    start = next(index for index, line in enumerate(lines) if "= toolspec =" in line)
    return lines[start + 1 : -1]
