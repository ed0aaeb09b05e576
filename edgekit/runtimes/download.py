"""Gets a package's file from its maker."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit
from xml.etree import ElementTree

from edgekit.catalog.runtimes import Package
from edgekit.deadline import TICK, Deadline
from edgekit.errors import FarmError
from edgekit.progress import Progress

_PYTHON = "3.11"  # of the wheels that the catalog pins; their libraries do not use Python


def file_name(package: Package) -> str:
    """The download's name, or for a wheel a pattern for it."""
    if package.wheel_tag:
        return f"{package.name.replace('-', '_')}-{package.version}-*-{package.wheel_tag}.whl"
    if package.maven_group:
        return f"{package.name}-{package.version}.aar"
    return urlsplit(package.url or "").path.rpartition("/")[2]


def download(package: Package, folder: Path, deadline: Deadline, progress: Progress) -> Path:
    source = "PyPI" if package.wheel_tag else "Maven Central" if package.maven_group else package.url
    try:
        progress.step(str(package), "downloading")
        return (_with_pip if package.wheel_tag else _with_http)(package, folder, deadline, progress)
    except OSError as problem:
        raise FarmError(
            "download-failed",
            f"Cannot download {package} for {package.platform}: {_cause(problem)}.",
            f"Try again, or get {file_name(package)} from {source} and pass it with --libs.",
            str(problem),
        ) from None
    finally:
        progress.finish(str(package))


def _cause(problem: BaseException) -> str:
    """requests wraps the cause in several layers of its own."""
    while inner := problem.__cause__ or problem.__context__:
        problem = inner
    return str(getattr(problem, "strerror", None) or problem).rstrip(".")


def _with_pip(package: Package, folder: Path, deadline: Deadline, progress: Progress) -> Path:
    """pip knows the user's index, mirror, proxy and credentials."""
    command = [sys.executable, "-m", "pip", "download", f"{package.name}=={package.version}", "--no-deps"]
    command += [f"--dest={folder}", "--only-binary=:all:", f"--platform={package.wheel_tag}"]
    command += [f"--python-version={_PYTHON}", "--implementation=cp", "--progress-bar=raw", "--no-input"]
    command += ["--disable-pip-version-check", f"--retries={os.environ.get('PIP_RETRIES', '2')}"]
    log, shown = folder / "pip.log", 0
    with log.open("wb") as file, subprocess.Popen(command, stdout=file, stderr=file) as pip:
        try:
            while pip.poll() is None:
                deadline.check()
                time.sleep(TICK / 2)
                said = log.read_text("locale", "replace")
                for done, total in re.findall(r"Progress (\d+) of (\d+)", said)[-1:]:
                    if not shown:
                        progress.step(str(package), "downloading", int(total) or None)
                    progress.advance(str(package), int(done) - shown)
                    shown = int(done)
        finally:
            pip.kill()
    if pip.returncode:
        said = log.read_text("locale", "replace").strip()
        reason = "the index is out of reach" if "Retrying" in said else said.rpartition("\n")[2]
        raise OSError(reason.removeprefix("ERROR: "))
    return next(folder.glob("*.whl"))


def _with_http(package: Package, folder: Path, deadline: Deadline, progress: Progress) -> Path:
    import requests  # late, because it is slow

    url = _maven_url(package) if package.maven_group else _mirrored(str(package.url))
    target = folder / file_name(package)
    with requests.get(url, stream=True, timeout=(10, 60)) as response, target.open("wb") as file:
        response.raise_for_status()
        length = response.headers.get("Content-Length", "")
        progress.step(str(package), "downloading", int(length) if length.isdecimal() else None)
        for chunk in response.iter_content(1 << 16):
            deadline.check()
            progress.advance(str(package), file.write(chunk))
    return target


def _mirrored(url: str) -> str:
    mirror = os.environ.get("EDGEKIT_MIRROR")
    return f"{mirror.rstrip('/')}/{url.partition('://')[2]}" if mirror else url


def _maven_url(package: Package) -> str:
    from maven_artifact import Artifact, Resolver  # late, because it is slow

    repository = os.environ.get("EDGEKIT_MAVEN_REPOSITORY") or _maven_mirror() or Resolver.default().base
    artifact = Artifact(package.maven_group, package.name, package.version, extension="aar")
    return str(artifact.uri(repository.rstrip("/")))


def _maven_mirror() -> str | None:
    """The mirror of Central in the user's Maven settings."""
    settings = Path.home() / ".m2" / "settings.xml"
    try:
        mirrors = ElementTree.parse(settings).findall(".//{*}mirror") if settings.exists() else []
    except ElementTree.ParseError as problem:
        raise OSError(f"{settings} is not valid XML: {problem}") from None
    for mirror in mirrors:
        covered = {each.strip() for each in mirror.findtext("{*}mirrorOf", "").split(",")}
        if covered & {"central", "*", "external:*"} and "!central" not in covered:
            return mirror.findtext("{*}url", "").strip()
    return None
