import shutil

import pytest

from tests.datasets.world import publish_calibration, separating_calibration
from wordpatch import Engine


@pytest.fixture(scope="session")
def calibrated_template(trained_template, tmp_path_factory):
    """The toy collection, in which just the patches of a thing are likely to be it. Read it only."""
    directory = shutil.copytree(trained_template, tmp_path_factory.mktemp("calibrated") / "collection")
    publish_calibration(directory, separating_calibration(directory))
    return directory


@pytest.fixture
def calibrated(calibrated_template, tmp_path):
    return shutil.copytree(calibrated_template, tmp_path / "calibrated")


@pytest.fixture
def uncalibrated(trained):
    publish_calibration(trained, None)
    return trained


@pytest.fixture(scope="session")
def engine(calibrated_template):
    with Engine(calibrated_template) as opened:
        yield opened
