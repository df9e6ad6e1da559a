"""A real Neovim with the plugin, driven over its RPC channel."""

from contextlib import suppress

import pynvim

from support.watched import ROOT, STRATA, editor

PLUGIN = ROOT / "clients" / "nvim"


class Neovim:
    def __init__(self, workspace):
        command = [str(editor("nvim")), "--clean", "--embed", "--headless", "--cmd", f"set rtp^={PLUGIN}"]
        self.api = pynvim.attach("child", argv=command)
        self.api.chdir(str(workspace))
        self.api.vars["strata_command"] = str(STRATA)
        self.lua = self.api.exec_lua

    def run(self, command):
        """What it printed."""
        return self.api.command_output(command)

    def complete(self, line):
        return self.api.call("getcompletion", line, "cmdline")

    @property
    def text(self):
        return "\n".join(self.api.current.buffer[:])

    @property
    def statusline(self):
        """As it is drawn."""
        return self.api.api.eval_statusline("%{%v:lua.require'strata'.statusline()%}", {"maxwidth": 80})["str"]

    def close(self):
        with suppress(EOFError):
            self.api.quit()
        self.api.close()
