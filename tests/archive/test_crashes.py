from support.crashing import crash


def test_nothing_acknowledged_is_lost_when_the_sidecar_is_killed(home):
    assert crash(home, kills=3, seed=1).total() == 3
