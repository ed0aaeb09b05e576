"""How the runner starts a runtime that is not behind its adapter table."""

import json
from collections.abc import Mapping

from edgekit import templates
from edgekit.catalog import Catalog
from edgekit.catalog.runtimes import Runtime
from edgekit.formats.blob import Blob
from edgekit.planning.language import Task
from edgekit.store import Bundle

SCRIPT = "command.sh"


def generation_arguments(task: Task) -> list[list[str]]:
    """For the runner's `generate`."""
    if task.prefill:
        return [["--set", "prefill", str(task.prefill), "--set", "decode", str(task.decode)]]
    message = json.dumps({"role": "user", "content": [{"type": "text", "text": task.prompt}]})
    return [["--set", "message", message, "--set", "max_output_tokens", str(task.decode)]]


def script_bundle(runtime: Runtime, catalog: Catalog, task: Task, values: Mapping[str, object]) -> Bundle:
    """For the runner's `execute`: the catalog's command, with every value quoted for the shell."""
    script = templates.render_command(
        runtime.name, str(runtime.command), catalog.user_folders, **task._asdict(), **values
    )
    return Bundle({SCRIPT: Blob.of(f"{script}\n".encode(errors="replace"))})
