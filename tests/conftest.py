from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    """Reference material beside the checkout: real songs, real projects, the stock scorer."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the reference material in ../shared")
    return folder
