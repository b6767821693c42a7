import numpy as np
import pytest

from beamsim.errors import InputError
from beamsim.scenario.loading import load_scenario

TIME_S = np.arange(3000) * 0.02
AREA = {"x_m": [10, 38], "y_m": [-20, 22]}
KINDS = ["street", "highway", "waypoint", "grid"]


def crowd(duration_s=60, **users):
    scenario = load_scenario({"duration_s": duration_s, "users": users})
    return scenario.channel.open(scenario).crowd


def walk(time_s=TIME_S, **users):
    return crowd(time_s[-1], **users).start(range(4))(time_s)


@pytest.mark.parametrize("mobility", KINDS)
def test_users_stay_in_the_area_and_move_as_their_velocity_says(mobility):
    motion = walk(mobility=mobility, speed_mps=6, **AREA)
    ground_m = motion.position_m[..., :2]
    assert (np.abs(ground_m - (24, 1)) <= (14 + 1e-9, 21 + 1e-9)).all()
    step_mps = np.diff(motion.position_m, axis=1) / 0.02
    assert np.linalg.norm(step_mps, axis=-1).max() <= 6 + 1e-9
    assert np.isclose(step_mps, motion.velocity_mps[:, :-1]).all(axis=-1).mean() > 0.98
    assert len(np.unique(ground_m[:, 0], axis=0)) == 32


@pytest.mark.parametrize("mobility", [*KINDS, "line"])
def test_motion_is_the_same_in_pieces_and_in_any_batch(mobility):
    whole = walk(mobility=mobility, **AREA)
    move = crowd(mobility=mobility, **AREA).start(range(2, 3))
    for first in range(0, 3000, 70):
        piece = move(TIME_S[first : first + 71])
        assert np.array_equal(piece.position_m, whole.position_m[16:24, first : first + 71])
        assert np.array_equal(piece.velocity_mps, whole.velocity_mps[16:24, first : first + 71])


@pytest.mark.parametrize("mobility", [*KINDS, "line", "static"])
@pytest.mark.parametrize("area", [AREA, {"x_m": 20, "y_m": 0}])
def test_speed_zero_stands_still(mobility, area):
    motion = walk(TIME_S[:50], mobility=mobility, speed_mps=0, **area)
    assert (motion.position_m == motion.position_m[:, :1]).all()
    assert not motion.velocity_mps.any()


def test_a_street_carries_traffic_both_ways_on_the_right():
    motion = walk()
    along_mps, x_m = motion.velocity_mps[..., 1], motion.position_m[..., 0]
    assert (x_m[along_mps > 0] > 25).all() and (x_m[along_mps < 0] < 25).all()
    assert 0.4 < (along_mps > 0).mean() < 0.5


def test_a_highway_has_lanes_with_the_fastest_inside():
    start = walk(mobility="highway", speed_mps=30, **AREA).select(times=slice(1))
    lanes = np.stack([np.abs(start.position_m[:, 0, 0] - 24), np.abs(start.velocity_mps[:, 0, 1])])
    expected = [[1.75, 5.25, 8.75, 12.25], [30, 27.75, 25.5, 23.25]]
    assert np.allclose(np.unique(lanes.round(6), axis=1), expected)


def test_a_grid_keeps_to_its_streets_and_turns_half_the_time():
    motion = walk(mobility="grid", x_m=[0, 2000], y_m=[0, 2000], block_m=10)
    off_m = np.abs((motion.position_m[..., :2] + 5) % 10 - 5)
    assert off_m.min(axis=-1).max() < 1e-9
    before, after = motion.velocity_mps[:, :-1], motion.velocity_mps[:, 1:]
    turn = np.cross(before, after)[..., 2]
    crossings = 32 * 60
    assert (turn > 1).sum() / crossings == pytest.approx(0.25, abs=0.03)
    assert (turn < -1).sum() / crossings == pytest.approx(0.25, abs=0.03)
    assert (before * after).sum(axis=-1).min() > -1


def test_a_line_starts_where_it_is_told_and_a_handheld_turns():
    motion = walk(mobility="line", x_m=5, y_m=0, heading_deg=90, facing_deg=30, rotation_deg_s=10)
    assert np.allclose(motion.position_m[:, 100], [5, 20, 1.5])
    assert np.allclose(np.degrees(motion.bearing_rad[:, 100]), 50)
    facing = walk(mobility="line", heading_deg=-60, facing_deg="travel").bearing_rad
    assert np.allclose(np.degrees(facing), -60)


@pytest.mark.parametrize(
    "text",
    [
        "time_s,user,x_m,y_m\n0,0,10,0\n2,0,14,0\n4,0,14,3\n1,1,20,5\n3,1,20,7\n",
        "Ways\nUE;Time (ms);Y;X\n2;3000;7;20\n1;0;0;10,0\n2;1000;5;20\n1;2000;0;14\n1;4000;3;14\n",
    ],
)
def test_users_follow_a_file(tmp_path, text):
    (tmp_path / "walks.csv").write_text(text)
    motion = walk(np.array([0.0, 1, 3, 4]), file="walks.csv", count=2)
    assert np.allclose(motion.position_m[6, :, :2], [[10, 0], [12, 0], [14, 1.5], [14, 3]])
    assert np.allclose(motion.position_m[7, :, :2], [[20, 5], [20, 5], [20, 7], [20, 7]])
    assert np.allclose(motion.velocity_mps[6, :, :2], [[2, 0], [2, 0], [0, 1.5], [0, 0]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,x_m,y_m\n0,1,1\n90000,2,2\n", "states no unit"),
        ("time_s,x_m\n0,1\n90,2\n", "one column each"),
        ("time_s,x_m,y_m\n0,1,1\n5,2,2\n", "set duration_s = 5"),
        ("time_s,x_m,y_m\n0,1,1\n0,2,2\n90,2,2\n", "two places at 0 s"),
        ("time_s,x_m,y_m\n0,1,1\n5,,2\n90,2,2\n", "row 2"),
        ("time_s,x_m,y_m\n0,1,1\n90,200000,2\n", "limit is 500"),
        ("time_s,x_m,y_m,user\n0,1,1,0\n90,2,2,1\n", "set users.count = 2"),
        ("time_s,x_m,y_m,z_m\n0,1,1,1\n90,2,2,5\n", "users.height_m"),
    ],
)
def test_a_bad_file_gets_one_clear_error(tmp_path, text, message):
    (tmp_path / "walks.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        crowd(file="walks.csv", count=1)


@pytest.mark.parametrize(
    ("users", "message"),
    [
        ({"mobility": "static", "speed_mps": 3}, "speed_mps has no effect"),
        ({"heading_deg": 0}, "heading_deg has no effect"),
        ({"mobility": "waypoint", "block_m": 5}, "block_m has no effect"),
        ({"mobility": "file"}, "needs the key 'file'"),
        ({"mobility": "waypoint", "x_m": 5, "y_m": 5}, "no room"),
        ({"count": 10**6}, "users.count"),
        ({"speed": 3}, "did you mean 'speed_mps'"),
    ],
)
def test_no_key_is_silently_ignored(users, message):
    with pytest.raises(InputError, match=message):
        crowd(**users)
