"""The flags that several commands share. Their names are those of the Python functions' arguments."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])


PATH = click.Path(readable=False)
"""Only for the shell to complete: whatever opens the file says what is wrong with it."""


class Sectioned(click.Command):
    """One with so many flags that its --help sorts them under headings."""

    def format_options(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        from edgekit.cli.sections import write_flags

        write_flags(self, context, formatter)


def together(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    def apply(command: F) -> F:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def offers(topic: str) -> Callable[[click.Context, click.Parameter, str], list[str]]:
    def complete(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
        from edgekit.cli.completing import matches

        return matches(topic, context, typed)

    return complete


def pairs(name: str, texts: tuple[str, ...]) -> list[tuple[str, str]]:
    for text in texts:
        if "=" not in text.strip("="):
            raise click.BadParameter(f"'{text}' is not of the form {name}.")
    return [(key.strip(), value) for key, _, value in (text.partition("=") for text in texts)]


def _backends(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> list[str] | None:
    names = [name.strip() for text in texts for name in text.split(",")]
    if not all(names):
        raise click.BadParameter("a name in the list is empty.")
    return names or None


def backends(help: str) -> Callable[[F], F]:
    return click.option(
        "--backend",
        "backends",
        multiple=True,
        metavar="A,B,C",
        callback=_backends,
        shell_complete=offers("backends"),
        help=help,
    )


catalog = click.option(
    "--catalog", multiple=True, type=PATH, metavar="DIR", help="A folder of your own catalog files."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
accept_licenses = click.option(
    "--accept-licenses", is_flag=True, help="Accept the licences of vendors' SDKs without asking."
)
getprop = click.option(
    "--getprop",
    multiple=True,
    type=PATH,
    metavar="FILE",
    help="A saved getprop or build.prop, in place of a device.",
)
soc = click.option(
    "--soc",
    metavar="NAME",
    shell_complete=offers("socs"),
    help="Take the device to have this SoC, such as SM8650.",
)
out = click.option(
    "--out", default="edgekit-out", show_default=True, type=PATH, metavar="DIR", help="Where the results go."
)

resume = click.option("--resume", is_flag=True, help="Keep the models that the job in --out finished.")
servers = click.option(
    "--server",
    "servers",
    multiple=True,
    metavar="HOST:PORT",
    help="An adb server to use, in place of this computer's.",
)

leases = together(
    click.option("--any", "any_devices", type=int, metavar="N", help="The first N free devices that match."),
    click.option("--wait", type=float, metavar="S", help="Seconds to wait for a busy device. [default: 600]"),
    click.option(
        "--reconnect",
        type=float,
        metavar="S",
        help="Seconds to wait for a lost device; 0 never retries. [default: 90]",
    ),
)

store = together(
    click.option("--verify", is_flag=True, help="Hash every file anew, here and on the device."),
    click.option("--store-limit", metavar="SIZE", help="The most to keep on a device. [default: 16G]"),
)

devices = together(
    click.option(
        "-s",
        "--serial",
        "serials",
        multiple=True,
        metavar="SERIAL",
        help="A device; `local` is this computer.",
    ),
    click.option("--all", "all_devices", is_flag=True, help="Every attached device."),
    click.option(
        "--select",
        multiple=True,
        metavar="KEY=VALUE",
        help="Devices by fact: soc.vendor=qualcomm, 'api_level>=33'.",
    ),
    servers,
    catalog,
    as_json,
)
