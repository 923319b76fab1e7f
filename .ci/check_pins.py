"""Resolves the pins, with every extra, for each platform and each Python in setup.cfg. uv reads metadata only.

An install proves less: a CPU build of torch has none of the requirements of PyPI's build for Linux.
"""

import configparser
import itertools
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).parent.parent
PLATFORMS = ("x86_64-manylinux_2_28", "aarch64-manylinux_2_28", "aarch64-apple-darwin", "x86_64-pc-windows-msvc")
OLDEST_MACOS = "14.0"  # That torch has wheels for.


def resolves(requirements: str, python: str, platform: str) -> bool:
    command = [sys.executable, "-m", "uv", "pip", "compile", "-", "--quiet", "--constraints", "constraints.txt"]
    command += ["--config-file", ".ci/uv.toml", "--python", sys.executable]
    command += ["--python-version", python, "--python-platform", platform]
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": OLDEST_MACOS}
    done = subprocess.run(command, input=requirements, cwd=ROOT, env=environment, capture_output=True, text=True)
    print(f"Python {python} on {platform}: {done.stderr if done.returncode else 'resolved'}\n", end="")
    return done.returncode == 0


def main() -> None:
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    requirements = "\n".join([setup["options"]["install_requires"], *setup["options.extras_require"].values()])
    pythons = re.findall(r"Python :: (3\.\d+)", setup["metadata"]["classifiers"])
    with ThreadPoolExecutor(len(PLATFORMS)) as pool:
        results = list(pool.map(lambda target: resolves(requirements, *target), itertools.product(pythons, PLATFORMS)))
    if not results or not all(results):
        sys.exit("The pins of constraints.txt do not resolve everywhere.")


if __name__ == "__main__":
    main()
