"""AOSP's adbd in bubblewrap, with a process tree and a file system of its own."""

import os
import signal
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from .daemon import daemon
from .filesystem import SHELL_ID
from .parts import LIBRARY_FOLDERS, parts, tool_command
from .waiting import wait_until

DATA = "/data/local/tmp"
SWIFTSHADER = "/apex/swiftshader"
_TOOLS = "/apex/com.android.adbd"


def library_mounts(userland: Path) -> dict[str, Path]:
    """At glibc's default paths, where they are found whatever LD_LIBRARY_PATH says."""
    return {f"/{folder}": userland / folder for folder in ("lib64", *LIBRARY_FOLDERS)}


@contextmanager
def running_adbd(
    root: Path, mounts: Mapping[str, Path], data: Path | int, env: Mapping[str, str], port: int
) -> Iterator[Path]:
    """Yields the phone's `/` as the host sees it. `data` is a folder, or the size of a tmpfs."""
    mounts = {**mounts, _TOOLS: parts().tools}
    for target in (*mounts, DATA, "/proc", "/dev"):
        (root / target.lstrip("/")).mkdir(parents=True, exist_ok=True)
    argv = [*parts().tool("bwrap"), "--unshare-user", "--unshare-pid", "--unshare-ipc"]
    argv += ["--uid", SHELL_ID, "--gid", SHELL_ID, "--chdir", "/"]
    argv += ["--ro-bind", root, "/", "--proc", "/proc", "--dev", "/dev"]
    argv += ["--size", data, "--tmpfs", DATA] if isinstance(data, int) else ["--bind", data, DATA]
    for target, source in mounts.items():
        argv += ["--ro-bind", source, target]
    # Set inside, or a test's LD_PRELOAD would be applied to bubblewrap.
    for name, value in {"PATH": "/system/bin", **env, "ADBD_PORT": port}.items():
        argv += ["--setenv", name, value]
    argv += tool_command(Path(_TOOLS), "usr/sbin/adbd")
    with daemon("adbd", list(map(str, argv)), {}, port, root.with_name("adbd.log")) as bubblewrap:
        init = int(Path(f"/proc/{bubblewrap}/task/{bubblewrap}/children").read_text())
        try:
            yield Path(f"/proc/{init}/root")
        finally:
            # The kernel ends every process in a pid namespace before its init is gone.
            with suppress(ProcessLookupError):
                os.kill(init, signal.SIGKILL)
            wait_until(lambda: not Path(f"/proc/{init}").exists(), "the phone to power off")
