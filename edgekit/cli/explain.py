"""explain."""

import sys

import click

from edgekit.cli import flags


@click.command()
@click.argument("log", type=flags.PATH)
@flags.catalog
@flags.as_json
def explain(log: str, catalog: tuple[str, ...], as_json: bool) -> None:
    """Say the cause and the fix of the failure in a log.

    LOG is a runtime's output, a logcat or a tombstone, of up to 128 MB; - reads standard input.

    \b
      edgekit explain crash.txt
      adb logcat -d | edgekit explain -
    """
    from rich.console import Group

    from edgekit.api import explain as api
    from edgekit.cli.console import run

    source = sys.stdin.buffer if log == "-" else log
    run(lambda _: api.explain(source, catalog=catalog), lambda _: Group(), as_json)
