"""A short session in each host's saved format, with that format's quirks."""


def text(words, kind="text"):
    return {"type": kind, "text": words}


def use(call_id):
    return {"type": "tool_use", "id": call_id, "name": "Bash", "input": {"command": "ls"}}


def result(call_id):
    return {"type": "tool_result", "tool_use_id": call_id, "content": "a.py"}


def _claude(uuid, role, content, reply=None, **fields):
    message = {"role": role, "content": content} | ({"id": reply, "model": "claude-sonnet-4-5"} if reply else {})
    return {"type": role, "uuid": uuid, "sessionId": "s1", "cwd": "/app", "message": message, **fields}


def _item(**payload):
    return {"timestamp": "2026-01-01T00:00:00Z", "type": "response_item", "payload": payload}


def _pi(role, **fields):
    return {"type": "message", "message": {"role": role, **fields}}


def _dsh(kind, role, content, source, op="append", **fields):
    message = {"role": role, "content": content, "source": {"kind": source}, **fields}
    return {"type": kind, "data": message if kind == "user/message" else {"message": message}, "surfaceOp": op}


def _tool(call_id, **state):
    return {"type": "tool", "tool": "bash", "callID": call_id, "state": {"input": {"command": "ls"}, **state}}


CLAUDE_CODE = [
    {"type": "summary", "summary": "Listing"},
    _claude("1", "user", "List the files."),
    _claude("2", "assistant", [text("Looking.")], "r1"),
    _claude("3", "assistant", [use("a")], "r1"),
    _claude("4", "user", [result("a")]),
    _claude("5", "user", [text("A skill's instructions.")], isMeta=True),
    _claude("6", "assistant", [use("b")], "r1"),
    _claude("7", "user", "Count them.", isSidechain=True),
    _claude("8", "assistant", [text("One.")], "r2", isSidechain=True, parentUuid="7"),
    _claude("9", "user", [result("b")]),
    {"type": "attachment", "uuid": "10", "attachment": {"type": "queued_command", "prompt": "Hidden ones too."}},
    {"type": "system", "subtype": "compact_boundary", "uuid": "11"},
    _claude("12", "user", "A summary.", isCompactSummary=True),
    _claude("1", "user", "List the files."),
    _claude("13", "assistant", [text("Overloaded")], "r3", isApiErrorMessage=True),
    _claude("14", "assistant", [text("Only a.py.")], "r4"),
    _claude("15", "user", "<local-command-stdout>ok</local-command-stdout>"),
    _claude("16", "user", [text("<system-reminder>Be brief.</system-reminder>"), text("Thanks.")]),
]

CODEX = [
    {"type": "session_meta", "payload": {"id": "s1", "cwd": "/app", "base_instructions": {"text": "Be brief."}}},
    {"type": "session_meta", "payload": {"id": "parent", "cwd": "/elsewhere"}},
    _item(type="message", role="user", content=[text("<environment_context>sh</environment_context>", "input_text")]),
    {"type": "turn_context", "payload": {"model": "gpt-5"}},
    _item(type="message", role="user", content=[text("List the files.", "input_text")]),
    {"type": "event_msg", "payload": {"type": "user_message", "message": "List the files."}},
    _item(type="reasoning", summary=[], encrypted_content="sealed"),
    _item(type="function_call", name="shell", call_id="a", arguments='{"cmd":"ls"}'),
    _item(type="function_call_output", call_id="a", output="a.py"),
    _item(type="ghost_snapshot"),
    {"type": "compacted", "payload": {"replacement_history": [{"role": "user", "content": "A summary."}]}},
    _item(type="message", role="assistant", content=[text("Only a.py.", "output_text")]),
]

PI = [
    {"type": "session", "id": "s1", "cwd": "/app"},
    _pi("user", content=[text("List the files.")]),
    _pi("assistant", content=[], model="tried-once", stopReason="aborted"),
    _pi("assistant", content=[{"type": "toolCall", "id": "a", "name": "ls", "arguments": {}}], model="gpt-5"),
    _pi("toolResult", toolCallId="a", toolName="ls", content=[text("a.py")], isError=False),
    {"type": "compaction", "summary": "A summary."},
    _pi("assistant", content=[text("Only a.py.")], model="gpt-5"),
    _pi("bashExecution", command="pwd", output="/app", exitCode=0),
    {"type": "custom_message", "id": "e9", "customType": "note", "content": "From an extension."},
]

DSH = [
    {"type": "session", "version": 0, "id": "s1", "cwd": "/app"},
    _dsh("user/message", "user", [text("List the files.")], "user"),
    _dsh("user/message", "user", [text("The sandbox is on.")], "runtime-context"),
    {"type": "request/header", "data": {"header": {"config": {"model": "deepseek-flash"}, "system": "Be brief."}}},
    {"type": "assistant/chunk", "data": {"chunk": {"type": "block-start"}}},
    _dsh(
        "assistant/message", "assistant", [{"type": "tool-call", "id": "a", "name": "ls", "arguments": "{}"}], "model"
    ),
    _dsh("tool/result", "tool", [text("a.py")], "tool", toolCallId="a"),
    _dsh("user/message", "user", [text("A summary.")], "compact-checkpoint", op={"op": "replace"}),
    _dsh("assistant/message", "assistant", [text("Only a.py.")], "model"),
]

OPENCODE = {
    "info": {"id": "s1", "directory": "/app"},
    "messages": [
        {"info": {"role": "user"}, "parts": [text("List the files."), text("Unsent.") | {"ignored": True}]},
        {
            "info": {"role": "assistant", "modelID": "gpt-5"},
            "parts": [
                {"type": "step-start"},
                text("Try ls.", "reasoning"),
                _tool("a", status="completed", output="a.py"),
                _tool("b", status="error", error="denied"),
                {"type": "step-start"},
                text("Only a.py."),
            ],
        },
        {"info": {"role": "user"}, "parts": [{"type": "compaction"}]},
        {"info": {"role": "assistant", "summary": True}, "parts": [text("A summary.")]},
        {"info": {"role": "user"}, "parts": [text("Carry on.") | {"synthetic": True}]},
    ],
}

MINI_SWE_AGENT = {
    "trajectory_format": "mini-swe-agent-1.1",
    "instance_id": "s1",
    "info": {"config": {"model": {"model_name": "gpt-5"}, "environment": {"cwd": "/app"}}},
    "messages": [
        {"role": "system", "content": "Answer with one command."},
        {"role": "user", "content": "List the files."},
        {"role": "assistant", "content": "```bash\nls\n```", "extra": {"cost": 0.1}},
        {"role": "user", "content": "<returncode>0</returncode>\n<output>\na.py\n</output>"},
        {"role": "user", "content": "The user added a new task: count them"},
        {"role": "exit", "content": "Submitted"},
    ],
}

SESSIONS = {
    "claude-code": CLAUDE_CODE,
    "codex": CODEX,
    "pi": PI,
    "deepseek-harness": DSH,
    "opencode": [OPENCODE],
    "mini-swe-agent": [MINI_SWE_AGENT],
}
