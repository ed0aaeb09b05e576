"""How long operations tell whoever is watching; the library itself never prints."""


class Progress:
    """Ignores everything. Subclass it to show progress; methods are called from several threads."""

    def step(self, subject: str, doing: str, total_bytes: int | None = None) -> None:
        """`subject`, a device or a download, begins something new."""

    def advance(self, subject: str, done_bytes: int) -> None:
        """So many more bytes of the subject's current step are done."""

    def finish(self, subject: str) -> None:
        """Nothing more will be heard of `subject`."""

    def confirm(self, question: str) -> bool:
        """Whether the user agrees; False when there is nobody to ask."""
        return False
