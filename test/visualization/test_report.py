"""`jaql report`."""

import re
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import pytest

from jaql_nav import Navigator
from jaql_nav.common.enums import LearnerName, Mode, Outcome
from jaql_nav.evaluation.schedule import build_training_schedule
from jaql_nav.sim.hardware import Dynamics
from jaql_nav.sim.play import play
from jaql_nav.storage.episode import Origin
from jaql_nav.storage.episode_store import EpisodeStore
from test.support.cli import run_cli
from test.support.profiles import load_constant_speed_profile
from test.support.training import generate_random_episode


class ParsedReport(HTMLParser):
    """`text` has every text node that is not blank, each followed by "|"."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)
        self.image_urls = [attributes["src"] for tag, attributes in self.tags if tag == "img"]

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        if data.strip():
            self.text += f"{data}|"


@pytest.fixture(autouse=True)
def temporary_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def episode(tmp_path_factory):
    with Navigator(load_constant_speed_profile("burger"), tmp_path_factory.mktemp("report") / "m.jaql") as navigator:
        play(navigator, build_training_schedule(1, 0)[0], "post", Dynamics(delay=0.3, lag=0.2, turn_gain=0.7))
        return navigator.episode.updater.store.load_episode(1)


def generate_report(episodes, learner_name=LearnerName.JAQL, model_name="m.jaql"):
    """Add `episodes` to the model, and check that `jaql report` does not change it."""
    with EpisodeStore.open_for_robot(model_name, load_constant_speed_profile("burger"), learner_name) as store:
        store.add_episodes(*episodes)
    model_bytes = Path(model_name).read_bytes()
    run_cli("report", model_name, "--output", "r.html")
    assert Path(model_name).read_bytes() == model_bytes
    return ParsedReport(Path("r.html").read_text())


def test_report_is_self_contained_escapes_text_and_shows_the_true_response(episode):
    source, model_name = "</td><script>alert(1)</script> &amp;", "<img src=x onerror=a>.jaql"
    imported_episode = replace(episode, goal=None, outcome=Outcome.IMPORTED, source=source)
    report = generate_report([episode, imported_episode], model_name=model_name)
    assert source in report.text and model_name in report.text and "script" not in dict(report.tags)
    assert len(report.image_urls) == 4
    assert all(url.startswith("data:image/png;base64,iVBOR") for url in report.image_urls)
    assert not any("href" in attributes for _, attributes in report.tags)
    response_time, gain = re.search(r"Turn\|.*? s\|.*? s\|(.*?) s\|(.*?)\|", report.text).groups()
    assert (float(response_time), float(gain)) == pytest.approx((0.5, 0.7), abs=0.07)
    assert "Hard left turns" in report.text


@pytest.mark.parametrize("learner_name", list(LearnerName))
def test_learned_figures_exclude_simulated_episodes_after_a_real_one(episode, learner_name):
    def get_learned_content(report):
        return re.search(r"Speed\|.*?Turn(\|[^|]*){5}", report.text).group(), report.image_urls[2:]

    real_episode = replace(episode, origin=Origin.REAL)
    simulated_episode = generate_random_episode(load_constant_speed_profile("burger"), delay=0.3, lag=0.2, gain=0.7)
    simulated_episode = replace(simulated_episode, goal=(2.0, 0.0), outcome=Outcome.GOAL, origin=Origin.SIMULATED)
    expected = get_learned_content(generate_report([real_episode], learner_name))
    report = generate_report([simulated_episode] * 3, learner_name)
    assert "Taught|4|" in report.text and len(report.image_urls) == 4
    assert get_learned_content(report) == expected


def test_constant_speed_gives_a_gain_but_no_lag_or_bias(episode):
    report = generate_report([replace(episode, steps=episode.steps[10:], source="a bag")])
    gain = re.search(r"Speed\|.*? s\|-\|-\|(.*?)\|too little slow driving", report.text).group(1)
    assert float(gain) == pytest.approx(0.95, abs=0.03)


def test_empty_model_and_model_without_motion_are_explained(episode):
    assert "no episodes yet" in generate_report([]).text
    single_step_episode = replace(episode, outcome=Outcome.STOPPED, steps=episode.steps[:1])
    assert "not moved enough" in generate_report([single_step_episode]).text


def test_hedger_model_shows_its_own_values_and_has_none_from_imported_episodes(episode):
    imported_episode = replace(episode, goal=None, outcome=Outcome.IMPORTED, source="bag (speed not measured) [0]")
    text = generate_report([imported_episode], LearnerName.HEDGER).text
    assert "learned no values" in text and "has no goal" in text and "only repeats the command" in text
    assert len(generate_report([episode], LearnerName.HEDGER).image_urls) == 4


def test_report_size_is_bounded_for_thousands_of_episodes(episode):
    short_episode = replace(episode, mode=Mode.PRACTISE, steps=episode.steps[:15])
    report = generate_report([episode, *[short_episode, replace(short_episode, outcome=Outcome.BLOCKED)] * 1500])
    assert "Practised|3000|" in report.text and len(report.image_urls) == 4
    assert Path("r.html").stat().st_size < 1_500_000


def test_report_from_an_earlier_release_is_replaced():
    Path("r.html").write_text('<!DOCTYPE html>\n<!-- jaql report -->\n<html lang="en"><head></head></html>\n')
    assert "no episodes yet" in generate_report([]).text


@pytest.mark.parametrize(
    ("model_name", "output_name", "expected_message"),
    [
        ("m.jaql", "m.jaql", "not a report"),
        ("m.jaql", "notes.html", "not a report"),
        ("m.jaql", "absent/r.html", "cannot write"),
        ("m.jaql", ".", "cannot write"),
        ("absent.jaql", "r.html", "does not exist"),
    ],
)
def test_invalid_arguments_print_one_error_line_and_change_no_file(model_name, output_name, expected_message):
    EpisodeStore.open_for_robot("m.jaql", load_constant_speed_profile("burger"), LearnerName.JAQL).close()
    Path("notes.html").write_text("<!DOCTYPE html>")
    original_contents = {path: path.read_bytes() for path in Path().iterdir()}
    (line,) = run_cli("report", model_name, "--output", output_name, exit_code=1).splitlines()
    assert expected_message in line
    assert {path: path.read_bytes() for path in Path().iterdir()} == original_contents
