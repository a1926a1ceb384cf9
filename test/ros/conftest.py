import shutil

import pytest

from test.support.robot_harness import PROFILE, SHORT_TIMEOUT_MARGIN, RobotHarness, train_model


@pytest.fixture(scope="session")
def profile(tmp_path_factory):
    path = tmp_path_factory.mktemp("profile") / "fast.yaml"
    path.write_text(PROFILE)
    return path


@pytest.fixture(scope="session")
def trained_model(profile):
    path = profile.with_suffix(".jaql")
    train_model(profile, path)
    return path


@pytest.fixture(scope="module")
def shared_harness(tmp_path_factory, profile, trained_model):
    with RobotHarness(tmp_path_factory.mktemp("harness"), profile, patience=SHORT_TIMEOUT_MARGIN) as harness:
        shutil.copy(trained_model, harness.model_path)
        yield harness


@pytest.fixture
def harness(shared_harness):
    """Five running nodes with a trained model. They are shared by a module, because they take seconds to start."""
    return shared_harness.prepare_nodes()
