"""The measurements. Arguments and results are JSON-serializable, so that they can be cached or sent to a worker."""

from contextlib import ExitStack
from itertools import product
from pkgutil import resolve_name
from time import process_time

import numpy as np

from bench.cases import CASES
from bench.instrumentation import TimedPipeline
from jaql_nav.common.enums import Outcome
from jaql_nav.evaluation.schedule import build_evaluation_schedule

AGENT_CLASS_PATHS = {
    "jaql": "bench.baselines.driver:JaqlAgent",
    "sac-shaped": "bench.baselines.sac:ShapedSacAgent",
    "sac-hindsight": "bench.baselines.hindsight:HindsightSacAgent",
    "sac-demonstrated": "bench.baselines.sac:DemonstrationSacAgent",
    "cloning": "bench.baselines.cloning:CloningAgent",
    "rule": "bench.baselines.rule:RuleAgent",
    "mppi-true": "bench.baselines.mppi:TrueModelMppiAgent",
    "mppi-nominal": "bench.baselines.mppi:NominalMppiAgent",
    "tabular": "bench.classic.driving:TabularAgent",
    "fuzzy": "bench.classic.driving:FuzzyAgent",
    "advantage": "bench.classic.driving:AdvantageAgent",
}

_SCENE_COUNT, _MAX_FAILURES = 40, 2  # the definition of 95% success
_EVALUATION_GROWTH_FACTOR = 1.15  # an agent is evaluated again once its driving time has grown by this factor
_MIN_TEACH_DURATION, _MIN_TEACH_INCREMENT = 2.0, 0.2  # seconds
_JAQL_BUDGET = 1000  # seconds of driving


def load_agent_class(agent_name):
    """Imports lazily, because most agents do not need PyTorch."""
    return resolve_name(AGENT_CLASS_PATHS[agent_name])


def measure_learning_cost(agent_name, case_name, seed, settings, budget):
    """Train until the first evaluation with 95% success, or until `budget` seconds of driving.

    Returns `has_converged`, and in seconds: `driving`; `cpu`, which is all of training including simulation, without
    imports and evaluation; and `total_cpu`, which includes evaluation.
    """
    agent_class, schedule = load_agent_class(agent_name), build_evaluation_schedule(_SCENE_COUNT, seed)
    driving_time = last_evaluation_time = evaluation_cpu = 0.0
    start_time = process_time()
    with agent_class(CASES[case_name], seed, **settings) as agent:
        for duration in agent.train_incrementally():
            driving_time += duration
            if driving_time >= min(_EVALUATION_GROWTH_FACTOR * last_evaluation_time, budget):
                last_evaluation_time, cpu = driving_time, process_time() - start_time - evaluation_cpu
                has_converged = _passes_evaluation(agent, schedule)
                evaluation_cpu = process_time() - start_time - cpu
                if has_converged or driving_time >= budget:
                    total_cpu = cpu + evaluation_cpu
                    return {"has_converged": has_converged, "driving": driving_time, "cpu": cpu, "total_cpu": total_cpu}


def measure_truncated_learning_cost(agent_name, case_name, seed):
    """As `measure_learning_cost`, for `jaql` with its first episode truncated: the baselines are tested mid-episode."""
    agent_class, schedule = load_agent_class(agent_name), build_evaluation_schedule(_SCENE_COUNT, seed)
    max_duration = _MIN_TEACH_DURATION
    while True:
        start_time = process_time()
        with agent_class(CASES[case_name], seed) as agent:
            result = agent.run_truncated_teach_episode(max_duration)
            cpu = process_time() - start_time
            if result.outcome != Outcome.STOPPED:
                return measure_learning_cost(agent_name, case_name, seed, {}, _JAQL_BUDGET)
            if _passes_evaluation(agent, schedule):
                return {"has_converged": True, "driving": result.duration, "cpu": cpu}
        max_duration = max(_EVALUATION_GROWTH_FACTOR * result.duration, max_duration + _MIN_TEACH_INCREMENT)


def _passes_evaluation(agent, schedule):
    """Exits early on failure. Failed episodes move to the front of `schedule`, so that the next call exits sooner."""
    failure_count = 0
    for spec in list(schedule):
        if agent.run_evaluation_episode(spec).outcome != Outcome.GOAL:
            schedule.insert(0, schedule.pop(schedule.index(spec)))
            failure_count += 1
            if failure_count > _MAX_FAILURES:
                return False
    return True


def evaluate_agent(agent_name, case_name, seed, settings, scene_count):
    """After the fixed training: each scene's outcome and duration, and the mean CPU time from scan to command."""
    agent_class, start_time = load_agent_class(agent_name), process_time()
    with agent_class(CASES[case_name], seed, **settings) as agent:
        agent.train_for_evaluation()
        timed_pipeline, schedule = TimedPipeline(agent.pipeline), build_evaluation_schedule(scene_count, seed)
        results = [agent.run_evaluation_episode(spec, timed_pipeline) for spec in schedule]
    return {
        "outcomes": [result.outcome for result in results],
        "durations": [result.duration for result in results],
        "step_ms": float(np.mean(timed_pipeline.step_timer.durations_ms)),
        "total_cpu": process_time() - start_time,
    }


def measure_decision_time(case_name, seed, scene_count, configurations):
    """Mean CPU milliseconds of `Pipeline.step` and of `select_action`, for each (agent_name, settings).

    The agents' episodes are interleaved in one process, so that the machine's load affects all equally.
    """
    with ExitStack() as stack:
        agents = [
            stack.enter_context(load_agent_class(agent_name)(CASES[case_name], seed, **settings))
            for agent_name, settings in configurations
        ]
        for agent in agents:
            agent.train_for_evaluation()
            agent.decision_timer.durations_ms.clear()
        timed_pipelines = {agent: TimedPipeline(agent.pipeline) for agent in agents}
        for spec, agent in product(build_evaluation_schedule(scene_count, seed), agents):
            agent.run_evaluation_episode(spec, timed_pipelines[agent])
    return [
        [float(np.mean(timer.durations_ms)) for timer in (timed_pipeline.step_timer, agent.decision_timer)]
        for agent, timed_pipeline in timed_pipelines.items()
    ]


def count_failures(results):
    """Of episodes, in results of `evaluate_agent`."""
    return sum(outcome != Outcome.GOAL for result in results for outcome in result["outcomes"])


def compute_mean_duration(results):
    """In seconds, over the successful episodes in results of `evaluate_agent`. It is NaN if there are none."""
    episodes = [pair for result in results for pair in zip(result["outcomes"], result["durations"], strict=True)]
    return float(np.mean([duration for outcome, duration in episodes if outcome == Outcome.GOAL] or np.nan))
