import json

import pytest

from strata_sidecar.lessons.secrets import masked, masked_json


@pytest.mark.parametrize(
    ("frame", "secret"),
    [
        ("use {} here", "ghp_" + "x1" * 18),
        ("id {}", "AKIA" + "Q" * 16),
        ("sent {}", "eyJhbGciOiJI.eyJzdWIi.c2ln"),
        ("digest {}", "9f86d081884c7d659a2feaa0c55ad015"),
        ("DB_PASSWORD={} make", "swordfish"),
        ("login --token {} now", "swordfish"),
        ("Authorization: Bearer {}", "abc123def"),
        ("the password is {}", "swordfish"),
        ("数据库密码是{}，记住", "swordfish"),
        ("redis://:{}@cache", "sword@fish"),
        ("mysql -u root -p{} app", "swordfish"),
        ("curl -u me:{} example.com", "swordfish"),
        ("key {}", "-----BEGIN RSA PRIVATE KEY-----\nabc\n-----END RSA PRIVATE KEY-----"),
    ],
)
def test_a_secret_is_masked(frame, secret):
    assert masked(frame.format(secret)) == frame.format("[secret]")


@pytest.mark.parametrize(
    "text",
    [
        "export API_KEY=$FROM_VAULT",
        "token = lexer.next()",
        "KeyError: 'name'",
        "pip install sk-learn-extensions",
        "TestCondenseSessionIncludesInitialAttribution failed in src/components/v2/SessionDetailsPanel",
        "the password is stored in the vault",
    ],
)
def test_ordinary_text_is_not(text):
    assert masked(text) == text


def test_json_stays_json():
    sent = json.dumps({"password": "swordfish", "command": 'TOKEN="a b" make'})
    assert json.loads(masked_json(sent)) == {"password": "[secret]", "command": "TOKEN=[secret] make"}
