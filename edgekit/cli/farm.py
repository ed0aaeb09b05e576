"""farm."""

from typing import Any

import click

from edgekit.cli import flags
from edgekit.cli.models import scoped
from edgekit.cli.settings import settings


class _WithTests(flags.Sectioned):
    def parse_args(self, context: click.Context, args: list[str]) -> list[str]:
        """click would drop the `--`, and take what follows it for targets."""
        end = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(context, args[:end])
        context.params["pytest"] = args[end + 1 :] if "--" in args else None
        return rest

    def collect_usage_pieces(self, context: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(context), "[-- PYTEST_ARGUMENTS]"]


@click.command(cls=_WithTests)
@click.argument("hosts", type=click.Path())
@click.argument("target", nargs=-1, type=click.Path())
@click.option("-s", "--serial", "serials", multiple=True, metavar="SERIAL", help="Only this device.")
@click.option("--all", "all_devices", is_flag=True, help="Every device of every host; the default.")
@click.option("--select", multiple=True, metavar="KEY=VALUE", help="Only devices with this fact.")
@click.option(
    "--send",
    multiple=True,
    type=flags.PATH,
    metavar="PATH",
    help="What the tests need. [default: this folder]",
)
@click.option("--wait", type=float, metavar="S", help="Seconds to wait for a busy device. [default: 600]")
@click.option("--reconnect", type=float, metavar="S", help="Seconds to wait for a lost device. [default: 90]")
@flags.catalog
@flags.as_json
@flags.soc
@settings
@flags.accept_licenses
@flags.out
def farm(hosts: str, target: tuple[str, ...], as_json: bool, **arguments: Any) -> None:
    """Run models or tests on the phones of many hosts, over SSH.

    HOSTS is a YAML file that lists them. TARGET is as for `deploy`.

    \b
      edgekit farm hosts.yaml model.tflite --backend npu
      edgekit farm hosts.yaml --select soc.vendor=qualcomm -- tests -k speed
    """
    from edgekit.api import farm as api
    from edgekit.cli.console import run_job

    run_job(
        lambda progress: api.farm(hosts, target, progress=progress, **scoped(arguments)),
        arguments["out"],
        as_json,
    )
