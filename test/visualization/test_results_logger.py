"""Validation of the trainer's output paths."""

import pytest

from jaql_nav import InputError
from jaql_nav.visualization.results_logger import ResultsLogger
from test.support.profiles import load_constant_speed_profile


@pytest.mark.parametrize("name", ["robot.jaql", "missing/episodes.png"])
def test_picture_path_with_a_wrong_suffix_or_missing_directory_is_rejected_before_training(name, tmp_path):
    with pytest.raises(InputError):
        ResultsLogger(load_constant_speed_profile("burger"), "", str(tmp_path / name))
