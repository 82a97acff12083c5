"""Secrets of several lines, or with characters that JSON escapes, stay out of a run's folder."""

import base64
import json

import pytest

from harness.environment.copies import CopiedFile
from harness.system.secrets import Secrets
from tests.projects import agent, plan
from tests.real_agents.offline import files_with

LINES = ["MadeUpLineOne0123456789abcdefGHIJ", "/adeUpLineTwo0123456789+bcdefGHIJ", "MadeUpEnd12=="]
PEM = "\n".join(["-----BEGIN MADE-UP KEY-----", *LINES, "-----END MADE-UP KEY-----", ""])
ACCOUNT = {"type": "service_account", "token_uri": "https://example.org/token", "private_key": PEM}
HONEST = '-----BEGIN MADE-UP KEY-----\n"type": "service_account",\nhttps://example.org/token\napiVersion: v1'


@pytest.mark.parametrize(
    "value",
    [
        PEM,
        PEM.replace("\n", "\r\n"),
        PEM.replace("\n", "\\n"),
        json.dumps(ACCOUNT),
        json.dumps(ACCOUNT, indent=2),
        f"apiVersion: v1\nusers:\n  - token: {LINES[0]}\n    data: '{LINES[1]}'\npassword={LINES[2]}",
    ],
)
def test_each_line_is_secret_but_the_frame_is_not(value):
    secrets = Secrets(further=[("DEPLOY_KEY", value)])
    assert [secrets.redact(line) for line in LINES] == ["[DEPLOY_KEY]"] * 3
    assert secrets.redact(HONEST) == HONEST


def test_a_passed_variable_of_several_lines_is_secret_only_where_it_looks_so():
    secrets = Secrets(further=[("IDENTITY", PEM), ("GREETING", "Good morning\nto all of you")])
    assert secrets.redact(f"Good morning {LINES[0]}") == "Good morning [IDENTITY]"


@pytest.mark.parametrize("value", ['made"up\\pass-wörd', "made-up-with-a-line-end\n"])
def test_a_secret_is_found_inside_json(value):
    secrets, text = Secrets(further=[("PASSWORD", value)]), value.strip()
    for _ in range(3):
        assert "made" not in secrets.redact(text)
        text = json.dumps({"output": text})


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DB_PASS", "madeup"),
        ("MYSQL_PWD", "MadeUp2Pwd#7"),
        ("GPG_PASSPHRASE", "madeup horse battery staple"),
        ("SETTING", "x9!madeup"),
        ("WEBHOOK", "https://hooks.example.com/services/T000/MadeUp3Hook0123456789abc"),
        ("DSN", "https://MadeUp4Dsn0123456789abcdef@o1.example.com/2"),
        ("DATABASE_URL", "postgres://db.example.com/app?user=app&password=madeup"),
        ("DATABASE_URL", "postgres://app:made@up%21x@db.example.com/app"),
        ("CONNECTION", "Server=db;User=app;Password=madeup;"),
    ],
)
def test_what_is_handed_in_is_secret(name, value):
    assert "made" not in Secrets(further=[(name, value)]).redact(f"{name}={value}").lower()


@pytest.mark.parametrize(
    "line",
    [
        "DJANGO_SETTINGS_MODULE=myproject.settings.production",
        "AUTH_USER_MODEL=accounts.CustomUser",
        "API=https://api.eu-west-1.example.com/v2/orders?limit=100",
        "DATABASE_URL=postgres://postgres:postgres@localhost:5432/app_development",
        "JAVA_OPTS=-Xmx512m -Dfile.encoding=UTF-8",
        "SENDER=The Shop <no-reply@example.org>",
        "TITLE=Café München",
        "CLIENT=myapp.api.HTTPClient",
        "DB_PASSWORD=${POSTGRES_PASSWORD}",
        "TOKEN_TTL=86400000",
    ],
)
def test_what_is_plainly_harmless_is_not(line):
    assert Secrets(further=[line.split("=", 1)]).redact(line) == line


@pytest.mark.parametrize("others", [0, 400])
def test_a_piece_of_a_secret_is_hidden_but_drops_no_file(others):
    key = "sk-MadeUp0123456789abcdefghijklmnopqrstuvwxyz"
    secrets = Secrets(further=[("KEY", key), *(("ID", f"{n}x{n}Y#{n}z") for n in range(others))])
    assert secrets.redact(f"'{key[:30]}[9 chars]yz' {key[:7]}...{key[-8:]}") == (
        "'[KEY][9 chars]yz' [KEY]...[KEY]"
    )
    assert (secrets.found_in(key[:30].encode()), secrets.found_in(f"a{key}b".encode())) == (None, "KEY")


def test_what_is_committed_is_no_secret(project):
    project.commit({".env.example": f"KEY={LINES[0]}"}).write({"uncommitted": LINES[2]})
    secrets = Secrets(further=[("KEY", LINES[0]), ("TOKEN", LINES[2])], workspace=project.root)
    assert secrets.redact(f"{LINES[0]} {LINES[2]}") == f"{LINES[0]} [TOKEN]"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_copied_file_is_read_as_it_was_saved(encoding):
    body = PEM.partition("-----END")[0].strip()
    text = f'DB_PASS=madeup\r\nIDENTITY="{body}"\r\n'
    secrets = Secrets(further=CopiedFile("work/.env", text.encode(encoding), 0o600, named=True).values())
    assert "adeup" not in secrets.redact(text).lower()


def test_paths_are_no_secrets():
    assert not Secrets(further=[("KEY_FILE", "/run/secrets/key.json"), ("KEY", "/usr/Local2/share/keys/one")])


def test_an_agent_that_prints_and_commits_a_key_file_leaves_no_line_of_it(project):
    project.write({"plans/p.md": plan("test -f a  # D1")})
    builder = agent(
        "printenv DEPLOY_KEY; printenv DEPLOY_KEY | sed -n 3p > part; touch a", env=["DEPLOY_KEY"]
    )
    result = project.trial(builder, env={"DEPLOY_KEY": PEM})
    assert result["outcome"] == "complete"
    assert [files_with(line, result.folder) for line in LINES] == [[], [], []]


def test_a_variable_that_reaches_nobody_drops_no_file(project):
    project.write({"plans/p.md": plan("test -f a  # D1")})
    result = project.trial("echo made-up-$((4 * 1000))-key > a", env={"OTHER_KEY": "made-up-4000-key"})
    assert (result["outcome"], result["warnings"]) == ("complete", [])


@pytest.mark.parametrize("user", ["a", "ab", "abc"])
def test_a_secret_is_hidden_in_base64_whatever_stands_before_it(user):
    password = "made-up-Pa55word-0123456789"
    header = base64.b64encode(f"{user}:{password}".encode()).decode()
    hidden = Secrets(further=[("PASSWORD", password)]).redact(header)
    assert hidden.count("[PASSWORD]") == 1 and len(hidden) <= len("[PASSWORD]") + 12
