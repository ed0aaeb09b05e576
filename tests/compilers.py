"""Models compiled ahead of time, by the makers' own compilers."""

import os
import subprocess
from importlib.util import find_spec
from pathlib import Path

from tests.downloads import library


def for_openvino(model, path, soc="LNL"):
    """The bytecode names OpenVINO's CPU device, so it runs here."""
    package = Path(find_spec("ai_edge_litert").submodule_search_locations[0])
    openvino = library("litert", "openvino", "linux-x86_64", "libtbb.so.12").parent
    command = [package / "tools/apply_plugin_main", "--cmd=apply", f"--model={model}", f"--o={path}"]
    command += [
        "--soc_manufacturer=IntelOpenVINO",
        f"--soc_model={soc}",
        "--intel_openvino_graph_backends=cpu",
    ]
    command += [f"--libs={package / 'vendors/intel_openvino/compiler'}"]
    subprocess.run(
        command, check=True, capture_output=True, env=os.environ | {"LD_LIBRARY_PATH": str(openvino)}
    )
    return path
