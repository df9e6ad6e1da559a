"""The packaged extension in real VS Code, while another process runs the conversation. One window serves them all."""

import pytest

from support.natives import step
from support.views import text_of
from support.watched import CHAT, MARKUP, MODELINE, NEEDLE, NEEDLE_LINE, OUTPUT, STRATA, Agent
from support.work import log

pytestmark = pytest.mark.editors


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("code")


@pytest.fixture(scope="module")
def opened(browser, sidecar, root):
    """A window that cannot find `strata`, on a workspace that names it in its own settings."""
    from support.vscode import Window, code_server, write_settings

    write_settings(root / "project" / ".vscode", {"strata.command": str(STRATA)})
    with (
        code_server(root, sidecar.home) as address,
        browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context,
    ):
        page = context.new_page()
        page.goto(f"{address}?folder={root / 'project'}")
        window = Window(page)
        window.status.wait_for(timeout=90_000)
        window.at_first = (window.status.inner_text(), window.told("strata").inner_text())
        write_settings(root / "data" / "Machine", {"strata.command": str(STRATA)})
        window.status.click()
        window.shows(page.locator(".sidebar"), "No agent has run with Strata in this workspace yet.")
        yield window


@pytest.fixture
def agent(sidecar, session_id, root):
    return Agent(sidecar, session_id, root / "project", f"{session_id[-20:]} {MARKUP}")


@pytest.fixture
def window(opened, agent):
    opened.command("Notifications: Clear All Notifications")
    opened.shows(opened.page.locator(".sidebar .monaco-list-row").first, agent.history[0]["content"])
    return opened


def test_a_workspace_cannot_choose_the_command_and_a_missing_one_is_explained(opened):
    status, message = opened.at_first
    assert "Strata unavailable" in status
    assert '"strata" was not found' in message
    assert "strata.command" in message


def test_a_fold_made_by_another_process_appears(window, agent):
    window.shows(window.status, f"Strata {agent.pressure['ratio']:.0%} · ")
    agent.fold("m0", "m12", "The build was mended.")
    window.shows(window.row("f1 (m0-m12)"), "The build was mended.")
    window.shows(window.status, f"Strata {agent.pressure['ratio']:.0%} · ")
    window.row("f1").locator(".monaco-tl-twistie").click()
    window.row("m2").click()
    window.shows(window.lines, MODELINE)
    window.press("f1", "Show What the Model Sees")
    window.shows(window.lines, "The build was mended.")


def test_a_search_opens_the_whole_original_read_only_at_its_line(window, agent):
    agent.fold("m0", "m12", "The build was mended.")
    window.command("Strata: Search the Conversation")
    window.type("Search the conversation", "ledger quokka")
    window.shows(window.picks.first, NEEDLE)
    assert window.picks.locator(".codicon-bug").count() == 0
    window.picks.first.click()
    window.shows(window.position, f"Ln {NEEDLE_LINE + OUTPUT.count(chr(13))}, Col {len(NEEDLE) + 1}")
    window.page.keyboard.type("x")
    window.shows(window.page.locator(".monaco-editor-overlaymessage"), "read-only")
    assert window.copied().splitlines() == OUTPUT.splitlines()


def test_a_card_is_listed_and_opens_as_shown(window, agent):
    agent.history += step(CHAT, "bash", {"command": "cat huge.log"}, log(3, 6000), id="huge")
    shown = agent.step()[-1]["content"]
    assert shown != agent.history[-1]["content"]
    window.press("m25", "Show What the Model Sees")
    window.shows(window.lines, "m25: tool output")
    assert window.copied() == shown


def test_a_hit_in_a_tool_call_is_selected_in_its_json(window, agent):
    agent.history += step(CHAT, "write", {"content": "one\n" * 30 + 'say "wombat"\ntwo'}, "Written.", id="w")
    agent.step()
    window.command("Strata: Search the Conversation")
    window.type("Search the conversation", "wombat")
    window.picks.filter(has_text="write call").click()
    window.shows(window.position, "(14 selected)")


def test_fold_pin_and_unfold_take_effect_at_the_agents_next_step(window, agent):
    window.command("Strata: Fold a Range")
    window.picks.filter(has_text="Another range").click()
    window.answer("The range to fold, such as", "m3-m12")
    window.answer("A summary", "From VS Code")
    window.shows(window.row("f1"), "waiting")
    assert "From VS Code" in text_of(agent.step())
    window.row("f1").filter(has_not_text="waiting").locator(".monaco-tl-twistie").click()
    window.press("m5", "Pin a Message")
    window.told("m5 is pinned")
    view = agent.step()
    assert (agent.history[5] in view, agent.history[7] in view) == (True, False)
    window.press("f1", "Unfold")
    window.told("f1 unfolds")
    assert agent.step() == agent.history


def test_selected_rows_are_folded(window, agent):
    window.row("m12").click()
    window.row("m3").click(modifiers=["Shift"])
    window.row("m5").click(button="right")
    window.page.get_by_role("menuitem", name="Fold a Range").click(delay=200)
    window.answer("A summary to stand for m3-m12", "Selected")
    window.told("Accepted")
    agent.step()
    assert agent.landed[0]["range"] == {"start": "m3", "end": "m12"}


def test_another_workspaces_session_can_be_chosen_and_its_refusal_is_shown(window, sidecar, tmp_path):
    Agent(sidecar, "committed", tmp_path, f"Elsewhere {MARKUP}", durableEdits=True).fold("m3", "m12", "Committed.")
    window.command("Strata: Choose Session")
    window.type("The session to follow", "Elsewhere")
    window.shows(window.picks.first, f"Elsewhere {MARKUP}")
    window.picks.first.click()
    window.command("Strata: Unfold")
    window.picks.filter(has_text="Committed.").click()
    window.told("cannot take one back")
    window.command("Strata: Choose Session")
    window.picks.filter(has_text="The newest of this workspace").click()
    window.row("Elsewhere").wait_for(state="detached")


def test_a_notification_makes_no_link(window, root):
    from support.vscode import write_settings

    write_settings(root / "data" / "Machine", {"strata.command": MARKUP})
    toast = window.told("was not found")
    window.shows(toast, MARKUP)
    assert toast.locator("a").count() == 0
    write_settings(root / "data" / "Machine", {"strata.command": str(STRATA)})
    window.shows(window.status, " · ")
