import os
import sys
from pathlib import Path

from tests.windows.system import parts

parts()  # the tests have no network
os.execv(
    sys.executable, [sys.executable, "-m", "pytest", Path(__file__).with_name("checks.py"), *sys.argv[1:]]
)
