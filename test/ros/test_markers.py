from jaql_nav.ros.common.markers import make_label


def test_label_has_space_width_below_its_text_height():
    scale = make_label("odom", "phase", (0.0, 0.0), "phase one").scale
    assert 0 < scale.x < scale.z
