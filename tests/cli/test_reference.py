from support.cli_reference import PAGE, current_page


def test_the_reference_is_the_commands_own_help():
    assert PAGE.read_text(encoding="utf-8") == current_page(), "Run python tests/support/cli_reference.py"
