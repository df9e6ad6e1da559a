"""The second rung: what the user tells the agent to do from now on."""

import pytest

from strata_sidecar import lessons
from strata_sidecar.lessons.instructions import read
from support.learning import Chat
from support.natives import assistant, user

WHOLE = [
    "Always use pnpm.",
    "never push to main",
    "From now on, write commit messages in the imperative.",
    "Use ruff for formatting from now on.",
    "In this repo we use uv, not pip.",
    "When you edit a migration, always add a down step.",
    "Whenever you touch the schema, regenerate the client.",
    "I prefer tabs over spaces.",
    "Remember that the staging database is read-only.",
    "Don't ever edit files under vendor/.",
    'Always use "pnpm" for `node_modules`.',
    "以后都用 pnpm，不要用 npm。",
    "永远不要直接推送到 main 分支",
    "记住：提交信息用中文写。",
    "这个项目统一用 uv 管理依赖",
    "每次提交前都要运行测试",
]
PARTS = [
    ("Fix the login bug. Also, please always run mypy before committing.", "always run mypy before committing."),
    ("Bump the version, and never commit .env files", "never commit .env files"),
    ("A few rules:\r\n- Never use eval\r\n", "Never use eval"),
    ("No, use pnpm, not npm.", "use pnpm, not npm."),
    ("That's wrong. The API listens on port 8443.", "The API listens on port 8443."),
    ("No, our release branch is called stable.", "our release branch is called stable."),
    ("Don't use pip, use uv.", "Don't use pip, use uv."),
    ("Actually, the config lives in conf/app.toml, not setup.cfg", "the config lives in conf/app.toml, not setup.cfg"),
    ("不对，应该用 pnpm 而不是 npm", "应该用 pnpm 而不是 npm"),
    ("修复登录问题。请始终使用类型注解。", "始终使用类型注解。"),
]
NONE = [
    "Use pnpm to install lodash.",
    "Don't touch the tests.",
    "Never mind, carry on.",
    "Always fails on the second run.",
    "The build always breaks on Windows.",
    "I never said that.",
    "Should we always use pnpm?",
    "For now, always skip the slow tests.",
    "Don't use pip, use uv just this once.",
    "In the future we might move to Postgres.",
    "Write a function that retries and never throws.",
    "Write a parser and never mind the edge cases",
    "From now on, I will explain the project.",
    "Never do that again.",
    "I prefer the second one.",
    "No, thanks.",
    "No, the tests are still failing on line 40.",
    "No, carry on with the parser.",
    "Use a set instead of a list.",
    "> Always use yarn.\nWhat does that mean?",
    "Explain:\n```\nAlways use yarn.\n```",
    'My colleague wrote "Be quick. Always use yarn." Is he right',
    "The README says: always use yarn.",
    "Here is their guide:\n\nAlways use yarn.\nNever use npm.",
    "Have a look.\n# Contributing\nAlways use yarn.",
    "<system-reminder>\nAlways use yarn.\n</system-reminder>\nHello",
    "Summarise this.\n\n" + "Some text. " * 200 + "\n\nAlways use yarn.",
    "这次用 npm 装一下",
    "以后再说吧",
    "为什么总是用 npm？",
    "构建总是失败",
    "文档里写着：以后都用 yarn",
    "他说“以后都用 yarn”",
]


@pytest.mark.parametrize(("said", "kept"), [*zip(WHOLE, WHOLE, strict=True), *PARTS])
def test_what_stands_is_kept_in_the_users_words(said, kept):
    assert [(word.text, word.sure) for word in read(said, answered=True).words] == [(kept, True)]


@pytest.mark.parametrize("said", NONE, ids=lambda said: said[:40])
def test_a_passing_request_or_anothers_words_are_not(said):
    assert read(said, answered=True).words == []


def test_over_the_pipe_with_no_turn_end(chat):
    talk = chat()
    talk.ask("Always use pnpm.")
    talk.add(assistant(talk.dialect, "It is on port 80."), user(talk.dialect, "No, the API is on port 8443."))
    assert [(one.kind, one.evidence[0].refs) for one in talk.lessons()] == [
        ("instruction", ["m0"]),
        ("correction", ["m2"]),
    ]


def test_a_correction_that_needs_its_context_is_quarantined(chat):
    talk = chat()
    talk.turn("Pick a colour.")
    talk.turn("No, make it blue instead of green.")
    assert (talk.texts(), talk.texts("quarantined")) == ([], ["make it blue instead of green."])


@pytest.mark.parametrize("late", [False, True])
def test_injected_text_is_not_the_users(chat, late):
    talk, marks = chat(), [{"index": 0, "kind": "injected"}]
    talk.ask("Always use yarn.", marks=None if late else marks)
    talk.add(assistant(talk.dialect, "Always use bun."), marks=marks if late else None, turnEnd=True)
    assert talk.texts() == talk.texts("quarantined") == []


@pytest.mark.parametrize(
    "wordings",
    [
        ("Always use pnpm.", "From now on, use pnpm, not npm.", "Please always use pnpm for installing packages"),
        ("Always run the tests before committing.", "Remember to always run tests before you commit"),
        ("Never push to main.", "Don't ever push to main!"),
        ("以后都用 pnpm", "始终使用 pnpm 安装依赖", "Always use pnpm"),
    ],
)
def test_one_rule_in_several_wordings_is_one_lesson(chat, wordings):
    for wording in wordings:
        chat().turn(wording)
    assert [len(lesson.evidence) for lesson in chat().lessons()] == [len(wordings)]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Always use pnpm.", "Never use pnpm."),
        ("Always use pnpm.", "From now on, use yarn."),
        ("Always use pnpm, not npm.", "Always use npm, not pnpm."),
        ("Always use tabs for indentation.", "Always indent with spaces."),
        ("Never squash commits.", "Always squash commits."),
        ("Always use httpx.", "From now on use aiohttp instead of httpx for downloads."),
        ("Always use loguru for logging.", "Always use structlog for logging."),
        ("Always wrap lines at 80 columns.", "Always wrap lines at 120 columns."),
        ("Always answer in English.", "Always answer in Chinese."),
        ("以后都用 pnpm 安装依赖", "以后改用 yarn"),
        ("以后都要写注释", "以后不要写注释"),
    ],
)
def test_a_newer_instruction_replaces_its_opposite_and_can_be_reversed(chat, old, new):
    for said in (old, new, old):
        chat().turn(said)
        assert chat().texts() == [said]


@pytest.mark.parametrize(
    "both",
    [
        ["Always use pnpm.", "Always use pytest."],
        ["Always run the tests before committing.", "Always run the linter before committing."],
        ["Always use tabs.", "Always use spaces in YAML."],
        ["Never push to main.", "Always run the tests before you push to main."],
        ["Never commit secrets.", "Never commit generated files."],
        ["Never use npm.", "Never use yarn."],
        ["Never edit vendor/a.", "Never edit third/b."],
    ],
)
def test_rules_that_can_both_hold_both_stay(chat, both):
    for said in both:
        chat().turn(said)
    assert chat().texts() == both


def test_a_session_captures_at_most_twenty(chat):
    talk = chat()
    for letter in "abcdefghijklmnopqrstuvwxy":
        talk.turn(f"Always lint the {letter * 3}o module.")
    assert len(talk.texts()) == 20


@pytest.mark.parametrize(("memory", "has_workspace"), [("off", True), ("observe", False), ("verify", False)])
def test_nothing_is_kept_when_off_or_without_a_workspace(own, home, tmp_path, memory, has_workspace):
    Chat(own, tmp_path if has_workspace else None, memory).turn("Always use pnpm.")
    assert lessons.listed(home, str(tmp_path)) == []
    assert not list(home.glob("lessons*"))
