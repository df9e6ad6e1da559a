import pytest

from support.natives import assistant, step, user
from support.pipe import Host, Sidecar
from support.reports import report, teach
from support.work import grow, log

pytestmark = pytest.mark.editors

CHAT = "openai-chat"
MARKUP = '</title></pre>"><script>ran=1</script><img src=x.png>&lt;{{7*7}}'
CODES, CODES_SHOWN = "\x1b[2J\x00\u202e\ud83d", "␛[2J␀\ufffd\ufffd"


def hostile(field):
    return f"{field}{CODES}{MARKUP}"


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    home, workspace = tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("workspace")
    with Sidecar(home) as sidecar:
        host = Host(sidecar, hostile("id"), model=hostile("model"), contextWindow=16_000, workspace=str(workspace))
        history = []
        grow(host, history, [user(CHAT, hostile("ask"))])
        for number in range(4):
            output = f"{hostile('output')}\n{log(number, 40)}"
            grow(host, history, step(CHAT, hostile("tool"), {"q": hostile("argument")}, output, f"call_{number}"))
        grow(host, history, [assistant(CHAT, hostile("answer")), user(CHAT, "Go on.")])
        ranges = [{"start": "m1", "end": "m6", "summary": hostile("summary"), "topic": hostile("topic")}]
        assert host.call("compress", arguments={"ranges": ranges}, force=True)["status"] == "accepted"
        bulk = f"{hostile('bulk')}\n{'w' * 3_000}\n{log(9, 3_000)}"
        grow(host, history, step(CHAT, hostile("tool"), {"q": hostile("call")}, bulk, "call_9"))
    teach(home, workspace, hostile("id"), [hostile("trusted")])
    teach(home, workspace, hostile("id"), [hostile("doubtful")], "quarantined", hostile("note"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STRATA_HOME", str(home))
        assert report("--session", hostile("id"), "--output", workspace / "report.html").exit_code == 0
    return (workspace / "report.html").as_uri()


@pytest.fixture
def page(browser):
    with browser.new_context(offline=True) as context:
        yield context.new_page()


def unfold_all(page):
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")


def test_markup_and_control_codes_show_as_text(page, address):
    page.goto(address)
    unfold_all(page)
    places = {
        "h1": ["ask"],
        ".facts": ["id", "model"],
        "#folds summary": ["topic"],
        "#folds .pair": ["summary", "argument", "output"],
        "#cards summary": ["call"],
        "#cards .pair": ["bulk"],
        "#trusted": ["trusted"],
        "#quarantined": ["doubtful", "note"],
    }
    for selector, fields in places.items():
        shown = "\n".join(page.locator(selector).all_inner_texts())
        for field in fields:
            assert f"{field}{CODES_SHOWN}{MARKUP}" in shown
    assert page.title() == f"Strata report: ask{CODES_SHOWN}{MARKUP}"
    assert "script_ran_1" in page.inner_text("#cards summary small")
    assert page.locator("script, img").count() == 0
    assert page.evaluate("window.ran") is None


def test_the_page_asks_for_nothing_and_breaks_no_rule_of_its_own(page, address):
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(address, wait_until="networkidle")
    assert (requests, complaints) == ([address], [])


def test_the_policy_would_stop_a_script_that_got_in(page, address):
    page.goto(address)
    page.evaluate("document.body.append(Object.assign(document.createElement('script'), {text: 'ran = 1'}))")
    assert page.evaluate("window.ran") is None


@pytest.mark.parametrize("width", [320, 1280])
def test_nothing_sticks_out_of_the_screen(page, address, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(address)
    unfold_all(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("#layers path.verbatim").bounding_box()["width"] > width / 2


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_follows_the_colour_scheme(page, address, scheme):
    page.emulate_media(color_scheme=scheme)
    page.goto(address)
    red = "name => Number(getComputedStyle(document.body)[name].match(/\\d+/)[0])"
    paper, ink = page.evaluate(red, "backgroundColor"), page.evaluate(red, "color")
    assert (paper - ink if scheme == "light" else ink - paper) > 180
