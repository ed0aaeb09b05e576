"""The headings under which a long --help lists its flags."""

import click

_SECTIONS = {
    "Devices": "--serial --all --select --any --server --wait --reconnect --send",
    "Facts that stand in for a device's": "--soc --getprop --capabilities --api-level --page-size",
    "Runtime and backend": "--runtime --backend --each --option --buffer-type --libs --env --accept-licenses",
    "Inputs": "--model --input --dim --signature",
    "Language models": "--prompt --expect --prefill --decode",
    "Whether a backend works": "--min-delegated --min-psnr --reference --expected --tolerance "
    "--allow-unchecked --checks --diagnose",
    "Measuring": "--runs --warmup --rounds --timeout --min-duration --sustain --cpus --max-temp --cool-timeout "
    "--profile",
    "Gates": "--limit --baseline --floor --floor-ms",
    "Files on the device": "--verify --store-limit --keep-inputs",
    "Results": "--out --json --resume --bundle --bundle-models --bundle-libs",
}
_NAME_WIDTH = 22


def write_flags(command: click.Command, context: click.Context, formatter: click.HelpFormatter) -> None:
    records = {
        max(each.opts, key=len): record
        for each in command.get_params(context)
        if isinstance(each, click.Option) and (record := each.get_help_record(context))
    }
    sections = {
        heading: [records.pop(flag) for flag in flags.split() if flag in records]
        for heading, flags in _SECTIONS.items()
    }
    for heading, rows in (sections | {"Other": list(records.values())}).items():
        if rows:
            with formatter.section(heading):  # padded, so that all sections share their columns
                formatter.write_dl([(name.ljust(_NAME_WIDTH), text) for name, text in rows], _NAME_WIDTH)
