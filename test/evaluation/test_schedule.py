from jaql_nav.evaluation.schedule import build_evaluation_schedule, build_training_schedule


def test_validation_follows_every_fifth_episode_and_the_end_of_each_phase():
    schedule = build_training_schedule(teach_count=7, practise_count=10, validation_count=2)
    assert [spec.trained_count for spec in schedule if spec.ends_evaluation_batch] == [5, 7, 12, 17]
    assert [spec.mode for spec in schedule if spec.mode != "drive"] == ["teach"] * 7 + ["practise"] * 10
    assert len({spec.seed for spec in schedule if spec.mode == "drive"}) == 2


def test_seeds_are_unique_across_resumed_training_and_evaluation():
    schedule = (
        build_training_schedule(2, 3, validation_count=0)
        + build_training_schedule(1, 4, validation_count=5, trained_count=5)[:-5]
        + build_evaluation_schedule(20)
    )
    assert len({spec.make_rng().random() for spec in schedule}) == len(schedule)
