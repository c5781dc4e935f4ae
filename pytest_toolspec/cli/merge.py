"""`toolspec merge`."""

from pathlib import Path

import click

from pytest_toolspec.errors import SpecError


@click.command()
@click.argument("shards", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--report",
    "reports",
    multiple=True,
    metavar="FORMAT:PATH",
    help="Write the whole run as json, sarif, gitlab, markdown or html. Repeats.",
)
def merge(shards: tuple[Path, ...], reports: tuple[str, ...]) -> None:
    """Join the JSON reports of --toolspec-shard runs into one.

    Exits with 0 if the whole run passed, 1 if it did not, and 2 if the reports make no whole.
    """
    from pytest_toolspec.reports import json_report, publishing
    from pytest_toolspec.reports.github import defuse
    from pytest_toolspec.reports.merging import merged
    from pytest_toolspec.reports.verdict import verdict_of

    try:
        requests = [publishing.parse_request(report) for report in reports]
        run = merged([(str(path), json_report.read(path)) for path in shards])
        # The annotations are not printed: each shard has made its own.
        publishing.deliver(run, requests)
    except SpecError as error:
        raise click.UsageError(str(error)) from None
    verdict = verdict_of(run)
    click.echo(defuse(" ".join([f"{verdict.status}:", verdict.summary, *verdict.gaps])))
    if verdict.status != "passed":
        raise click.exceptions.Exit(1)
