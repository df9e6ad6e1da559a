import pytest

from support.chats import chat
from support.commands import age, data, run, store, stored_ids
from support.pipe import Host, Sidecar

DAY = 24


@pytest.fixture(autouse=True)
def sessions(home):
    ages = {"month": 30 * DAY, "year": 365 * DAY, "week": 7 * DAY, "minutes": 0.5}
    return {name: store(home, name, chat(2), hours_ago=hours) for name, hours in ages.items()}


def erased(*arguments):
    return [one["sessionId"] for one in data("gc", *arguments)["erased"]]


def test_nothing_goes_without_a_limit_or_in_a_dry_run():
    assert erased() == []
    assert erased("--older-than", "10d", "--dry-run") == ["year", "month"]
    assert stored_ids() == ["minutes", "week", "month", "year"]
    assert erased("--older-than", "10d") == ["year", "month"]
    assert stored_ids() == ["minutes", "week"]


def test_the_oldest_go_until_the_rest_fit(sessions):
    limit = sum(sessions[name].stat().st_size for name in ("minutes", "week", "month"))
    assert erased("--max-size", f"{limit}B") == ["year"]
    assert erased("--max-size", f"{limit - 1} b") == ["month"]


def test_a_session_that_is_open_or_was_just_used_stays(home):
    with Sidecar(home) as sidecar:
        host = Host(sidecar, "year")
        age(home, "year", 365 * DAY)
        assert "Spared 2 sessions" in run("gc", "--max-size", "0B").stdout
        assert stored_ids() == ["minutes", "year"]
        assert host.view(chat(3)) == chat(3)


def test_the_session_of_a_killed_sidecar_goes_with_all_its_files(home, sessions):
    with Sidecar(home) as sidecar:
        Host(sidecar, "year").view(chat(3))
        sidecar.kill()
    age(home, "year", 365 * DAY)
    assert erased("--older-than", "8w") == ["year"]
    assert [file.suffix for file in (home / "sessions").glob(f"{sessions['year'].stem}*")] == [".refs"]


@pytest.mark.parametrize("limit", ["--older-than=30", "--older-than=3m", "--older-than=-1d", "--max-size=500"])
def test_a_limit_that_could_be_misread_is_refused(limit):
    assert "Give a number and a unit" in run("gc", limit, status=2).stderr
    assert len(stored_ids()) == 4
