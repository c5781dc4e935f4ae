"""The checks that other layers run, documented here so that the catalogue is whole."""

from pytest_toolspec.checks.model import declared


@declared
def fuzz() -> None:
    """A call that a model could make goes wrong on its way to the API.

    Calls are drawn from the spec's own schemas, written in each target's dialect, and varied by
    the habits of models, such as `"42"` for 42. Each passes through the converter to a mocked
    backend, which decodes the request by the spec. `examples` sets how many are drawn per tool.

    - Error: a valid or repairable call does not arrive with exactly the values meant; any other
      call is sent, or refused with no message; something crashes; an argument changes the host,
      route, method or a credential; a credential is in what the model gets back.
    - Warning: a path value can reach a sibling route; a value cannot survive its style.
    """


@declared
def breaking_change() -> None:
    """A change to the spec breaks the agents that use its tools.

    It runs when `base` names a git revision or another copy of the spec. `accepted_breaks` lets
    a break through, with its reason.

    - Error: a tool is gone or renamed; a name now stands for another operation; a call that was
      valid no longer is; credentials would go to another host.
    - Warning: the same call now makes another request; a description changed; a tool grew by half.
    """


@declared
def tools_fresh() -> None:
    """The committed tools are not those that the spec generates.

    It runs when `generated` names the folder that `toolspec generate` wrote. Run that command
    again, and commit the result.

    - Error: `tools.json` or `manifest.json` differs from what would be generated now.
    """
