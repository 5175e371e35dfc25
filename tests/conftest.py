import os
from pathlib import Path

import pytest

from commands import succeed


@pytest.fixture(scope="session")
def data():
    """The folder of outside data sets."""
    if not os.environ.get("REGROW_DATA"):
        pytest.skip("REGROW_DATA is not set")
    return Path(os.environ["REGROW_DATA"]).resolve()


@pytest.fixture(scope="session", autouse=True)
def private_caches(tmp_path_factory):
    """Keep what the tests cache out of the user's folders."""
    folder = tmp_path_factory.mktemp("cache")
    # The picture model is too large to download for each run.
    os.environ.setdefault(
        "HF_HOME", str(Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "huggingface"))
    )
    for name in ("XDG_CACHE_HOME", "WANDB_CACHE_DIR", "WANDB_DATA_DIR", "WANDB_CONFIG_DIR"):
        os.environ[name] = str(folder)


@pytest.fixture(scope="session")
def smoke_runs(tmp_path_factory):
    """A folder of six runs: every network with both rewards."""
    folder = tmp_path_factory.mktemp("sweep")
    sweep = ["-m", "network=pointnet,ldgcnn,voxel3d", "reward=global,wall_split", "debug=smoke"]
    succeed("train", *sweep, f"hydra.sweep.dir={folder}")
    return folder
