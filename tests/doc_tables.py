"""The tables in the docs that come from the catalog. `python -m tests.doc_tables` writes them anew."""

import re

from edgekit.catalog import Catalog
from edgekit.facts import PLATFORMS
from tests.downloads import ROOT

PAGE = ROOT / "docs/runtimes.md"


def current():
    runtimes = Catalog().runtimes.values()
    support = [
        (each.name, backend, *(levels.get(platform, "") for platform in PLATFORMS))
        for each in runtimes
        for backend, levels in each.support.items()
    ]
    options = [
        (
            each.name,
            " ".join(filter(None, [backend, option.vendor])),
            f"`{name}`",
            _values(option),
            option.help,
        )
        for each in runtimes
        for backend, table in {
            "any": each.options,
            **{key: entry.options for key, entry in each.backends.items()},
        }.items()
        for name, option in table.items()
    ]
    text = PAGE.read_text()
    for name, rows in {
        "support": [("runtime", "backend", *PLATFORMS), *support],
        "options": [("runtime", "backend", "option", "values", "meaning"), *options],
    }.items():
        lines = [f"| {' | '.join(row)} |\n" for row in rows]
        table = "".join([lines[0], "|---" * len(rows[0]) + "|\n", *lines[1:]])
        text = re.sub(rf"(?s)(?<=<!-- {name} -->\n).*?(?=<!-- end -->)", table, text, count=1)
    return text


def _values(option):
    values = ", ".join(option.choices) or option.type
    return values if option.default is None else f"{values}; default {option.default}"


if __name__ == "__main__":
    PAGE.write_text(current())
