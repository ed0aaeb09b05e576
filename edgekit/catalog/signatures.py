"""The files of `failures/`: lines in a log, and what each means."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from edgekit.errors import UsageError
from edgekit.formats import documents


class Signature(Struct, frozen=True):
    code: str
    patterns: tuple[str, ...]
    """Any of them, in any letter case. Their named groups can stand in the message and the fix as {name}."""
    message: str
    fix: str


class SignatureFile(Struct, frozen=True):
    schema: Literal[1]
    signatures: tuple[Signature, ...]
    """The most specific cause first."""


def load_signatures(folders: Sequence[Path]) -> tuple[Signature, ...]:
    """The user's come first."""
    signatures: list[Signature] = []
    for path in documents.files_in(folders[::-1], "failures"):
        document = documents.load(path, SignatureFile)
        for place, signature in enumerate(document.value.signatures):
            try:
                list(map(re.compile, signature.patterns))
            except re.error as problem:
                where = document.place("signatures", place, "patterns")
                raise UsageError(f"{where}: not a regular expression: {problem}.", "Correct it.") from None
        signatures += document.value.signatures
    return tuple(signatures)
