import os
import subprocess
from pathlib import Path

import pytest
from rig import Rig


@pytest.fixture(scope="session")
def binary(tmp_path_factory):
    if named := os.environ.get("TWINFEED"):
        return named
    built = tmp_path_factory.mktemp("bin") / "twinfeed"
    subprocess.run(["go", "build", "-o", built, "./cmd/twinfeed"], cwd=Path(__file__).parents[3], check=True)
    return built


@pytest.fixture
def rig(binary, tmp_path):
    rig = Rig(binary, tmp_path)
    yield rig
    rig.close()
