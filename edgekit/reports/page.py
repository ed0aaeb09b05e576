"""`report.html`: one file, with no script and nothing to fetch."""

from collections.abc import Sequence

from edgekit.errors import Status
from edgekit.reports import markup, overview
from edgekit.reports.cases import Suite


def page(status: Status, suites: Sequence[Suite]) -> str:
    return markup.render("report.html.j2", status=status, suites=suites, overview=overview)
