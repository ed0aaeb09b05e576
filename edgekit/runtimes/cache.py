"""The packages in the user's cache folder. Each is there whole or not at all, and is checked when used."""

import contextlib
import hashlib
import posixpath
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from edgekit.catalog.rules import matches
from edgekit.catalog.runtimes import Package
from edgekit.deadline import TICK, Deadline
from edgekit.errors import EdgekitError, FarmError
from edgekit.findings import Finding, info, warning
from edgekit.formats import archive
from edgekit.formats.blob import Blob
from edgekit.once import Once
from edgekit.progress import Progress
from edgekit.resources import cache_folder
from edgekit.runtimes.download import download, file_name

_SUMS = "SHA256SUMS"
_DOWNLOAD_SECONDS = 4 * 3600


def package_folder(package: Package) -> Path:
    """Named after all that decides its content, so that a changed catalog is never served old files."""
    recipe = repr((package.wheel_tag, package.maven_group, package.url, package.sha256, package.files))
    digest = hashlib.sha256(recipe.encode()).hexdigest()[:8]
    return cache_folder() / "packages" / f"{package.name}-{package.version}-{package.platform}-{digest}"


def is_cached(package: Package) -> bool:
    return (package_folder(package) / _SUMS).is_file()


class PackageCache:
    def __init__(self, deadline: Deadline, progress: Progress, accept_licenses: bool = False) -> None:
        self._deadline, self._progress, self._accept_licenses = deadline, progress, accept_licenses
        self._once = Once()
        self.notices: list[Finding] = []
        """What the user should read once about the packages that were just fetched."""

    def file(self, package: Package, name: str) -> Blob | None:
        """The package's file of that name, fetched if need be; None if the package has no such file."""
        folder = package_folder(package)

        def verified() -> Blob | None:
            if name not in self.fetch(package):
                return None
            blob = Blob.lasting(folder / name) if (folder / name).is_file() else None
            if blob is None or blob.sha256 != _sums(folder)[name]:
                self._fetch(package, again=True)
                return Blob.lasting(folder / name)
            return blob

        return self._once((folder, name), verified)

    def fetch(self, package: Package) -> dict[str, str]:
        """The hashes of its files, by name."""
        return self._once(package_folder(package), lambda: self._fetch(package))

    def _fetch(self, package: Package, again: bool = False) -> dict[str, str]:
        folder = package_folder(package)
        if is_cached(package) and not again:
            return _sums(folder)
        self._require_consent(package)
        try:
            with (
                self._locked(folder),
                tempfile.TemporaryDirectory(".part", folder.name, folder.parent) as scratch,
            ):
                if again or not is_cached(package):  # another job may have fetched it while we waited
                    deadline = self._deadline.within(_DOWNLOAD_SECONDS)
                    fetched = download(package, Path(scratch), deadline, self._progress)
                    self._check_hash(package, fetched)
                    _unpack(package, fetched, Path(scratch, "files"))
                    shutil.rmtree(folder, ignore_errors=True)
                    Path(scratch, "files").rename(folder)
                    if package.notice:
                        self.notices.append(info("license", f"{package}: {package.notice}", f"See {folder}."))
        except OSError as problem:
            fix = "Free some space there, or set EDGEKIT_CACHE to a folder that you can write to."
            raise FarmError(
                "host-files", f"Cannot write to {folder.parent}: {problem.strerror}.", fix
            ) from None
        return _sums(folder)

    @contextlib.contextmanager
    def _locked(self, folder: Path) -> Iterator[None]:
        import filelock  # late, because it is slow

        folder.parent.mkdir(parents=True, exist_ok=True)
        lock, deadline = filelock.FileLock(f"{folder}.lock"), self._deadline.within(_DOWNLOAD_SECONDS)
        while not lock.is_locked:
            deadline.check()
            with contextlib.suppress(filelock.Timeout):
                lock.acquire(TICK)
        try:
            yield
        finally:
            lock.release()

    def _require_consent(self, package: Package) -> None:
        if not package.needs_consent or self._accept_licenses or is_cached(package):
            return
        question = (
            f"{package} is a large download under the {package.license}. Accept that licence and fetch it?"
        )
        if not self._progress.confirm(question):
            raise EdgekitError(
                "license-required",
                f"{package} is under the {package.license}, which has not been accepted.",
                "Run the same command with --accept-licenses, or pass your own copy with --libs.",
            )

    def _check_hash(self, package: Package, fetched: Path) -> None:
        found = Blob.of(fetched).sha256
        record = cache_folder() / "hashes" / f"{package.name}-{package.version}-{fetched.name}.sha256"
        expected = package.sha256 or (record.read_text("utf-8").strip() if record.exists() else None)
        if expected is None:
            _check_kind(package, fetched)
            record.parent.mkdir(exist_ok=True)
            record.write_text(f"{found}\n", "utf-8")
            message = (
                f"{package} has no pinned hash. Its SHA-256 is now recorded, and later downloads must match."
            )
            self.notices.append(
                warning("unpinned-download", message, f"Compare it with its maker's: {found}")
            )
        elif found != expected:
            pinned_by = "the catalog pins" if package.sha256 else f"{record} has"
            raise EdgekitError(
                "hash-mismatch",
                f"The download of {package} has SHA-256 {found}, but {pinned_by} {expected}.",
                f"Check your mirror or proxy, or pass a copy of {file_name(package)} that you trust with --libs.",
            )


def _check_kind(package: Package, fetched: Path) -> None:
    """A proxy's error page must not become the hash that is trusted from then on."""
    if archive.is_archive(fetched):
        archive.names(fetched)
        return
    with fetched.open("rb") as file:
        if file.read(4) != b"\x7fELF":
            fix = f"Check your mirror or proxy, or pass {file_name(package)} with --libs."
            raise FarmError("download-failed", f"The download of {package} is not a library.", fix)


def _unpack(package: Package, fetched: Path, folder: Path) -> None:
    def target_of(member: str) -> Path | None:
        return folder / posixpath.basename(member) if matches(member, package.files) else None

    folder.mkdir()
    if archive.is_archive(fetched):
        archive.extract(fetched, target_of)
    else:
        fetched.rename(folder / fetched.name)
    sums = "".join(f"{Blob.of(path).sha256}  {path.name}\n" for path in sorted(folder.iterdir()))
    (folder / _SUMS).write_text(sums, encoding="utf-8")


def _sums(folder: Path) -> dict[str, str]:
    return {line[66:]: line[:64] for line in (folder / _SUMS).read_text(encoding="utf-8").splitlines()}
