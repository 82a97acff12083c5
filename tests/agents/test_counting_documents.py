"""opencode and mini-swe-agent, which keep a database or one JSON object."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.agents.samples import Tokens, agent, cost, count, export, mini, opencode, trajectory, write


def test_a_mark_of_the_encoding_half_a_surrogate_pair_and_a_huge_number_spoil_no_count(tmp_path):
    text = "\ude00 cut \U0001f600\ud83d" * 9000  # long enough for a chunk to end in every place
    whole = export("top", 0, parts=[{"text": text, "number": 10**30}])
    (tmp_path / "a.json").write_text(json.dumps(whole), encoding="utf-8-sig")
    assert count("opencode", tmp_path).tokens == cost(0)


@pytest.mark.parametrize(
    ("name", "whole"), [("opencode", export("top", 0)), ("mini-swe-agent", trajectory(mini(0)))]
)
def test_no_cut_of_a_document_gives_a_figure(name, whole, tmp_path):
    text, file = json.dumps(whole), tmp_path / "a.json"
    for size in range(1, len(text)):
        file.write_text(text[:size])
        assert count(name, file).tokens is None, size
    file.write_text(text)
    assert count(name, file).models == {"big": cost(0)}


@pytest.mark.parametrize("name", ["opencode", "mini-swe-agent"])
@pytest.mark.parametrize("renamed", ["input", "prompt_tokens", "tokens", "usage", "messages", "info"])
def test_a_renamed_field_gives_the_right_figure_or_none(name, renamed, tmp_path):
    whole = export("top", 0) if name == "opencode" else trajectory(mini(0))
    usage = count(name, write(tmp_path / "a.json", json.dumps(whole).replace(f'"{renamed}"', '"other"')))
    assert usage.tokens == cost(0) or (usage.tokens is None and usage.warnings)


def test_an_export_without_its_subagent_is_unknown(tmp_path):
    task = {"tool": "task", "state": {"metadata": {"sessionId": "kid"}}}
    usage = count("opencode", write(tmp_path / "top.json", export("top", 0, parts=[task])))
    assert usage.tokens is None
    assert "sub-agent kid" in usage.warnings[0]
    write(tmp_path / "kid.json", export("kid", 1))
    write(tmp_path / "kid-again.json", export("kid", 1))
    assert count("opencode", tmp_path).tokens == cost(0, 1)


def test_an_opencode_fork_does_not_pay_again_for_what_it_copied(tmp_path):
    write(tmp_path / "top.json", export("top", 0, 1))
    write(tmp_path / "fork.json", export("fork", 0, 1, 5, created=14))
    assert count("opencode", tmp_path).tokens == cost(0, 1, 5)


def session_row(name, *numbers):
    got = cost(*numbers)
    return {
        "id": name,
        "model": '{"id": "big"}',
        "time_created": 1,
        "tokens_input": got.input,
        "tokens_output": got.output - 1,
        "tokens_reasoning": 1,
        "tokens_cache_read": got.cache_read,
        "tokens_cache_write": 0,
    }


def test_opencodes_rows_count_children_and_steps_whose_message_is_gone(tmp_path):
    messages = [opencode(0), opencode(2, "kid", "small")]
    rows = {
        "session": [session_row("top", 0, 1), session_row("kid", 2)],
        "message": [{"session_id": data["sessionID"], "data": data} for data in messages],
    }
    assert count("opencode", write(tmp_path / "rows.json", rows)).models == {
        "big": cost(0, 1),
        "small": cost(2),
    }


def test_opencodes_database_is_read_while_it_is_written(tmp_path):
    folder = tmp_path / "odd ?#% name"
    folder.mkdir()
    meter = agent("opencode").meter(folder)
    with closing(sqlite3.connect(folder / "opencode.db", isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        assert meter.read().tokens == Tokens()
        database.execute(f"CREATE TABLE session ({', '.join(session_row('top'))})")
        database.execute("CREATE TABLE message (session_id, data)")
        database.execute("INSERT INTO session VALUES (?,?,?,?,?,?,?,?)", list(session_row("top", 0).values()))
        for n in range(3):
            database.execute("INSERT INTO message VALUES ('top', ?)", [json.dumps(opencode(n))])
            assert meter.read().tokens == cost(*range(n + 1))
    assert count("opencode", folder / "opencode.db").tokens == cost(0, 1, 2)
    assert [file.name for file in folder.iterdir()] == ["opencode.db"]


def test_a_strange_or_broken_database_is_unknown(tmp_path):
    file = tmp_path / "opencode.db"
    with closing(sqlite3.connect(file)) as database:
        database.execute("CREATE TABLE chats (tokens)")
    assert count("opencode", file).tokens is None
    file.write_bytes(file.read_bytes()[:16] + b"\xff" * 5000)
    assert count("opencode", file).tokens is None


def test_mini_counts_replies_that_it_could_not_parse_and_every_start(tmp_path):
    write(tmp_path / "1.json", trajectory(mini(0), mini(1, role="user")))
    write(tmp_path / "2.json", trajectory(mini(2)))
    usage = count("mini-swe-agent", tmp_path)
    assert (usage.tokens, usage.warnings) == (cost(0, 1, 2), [])


def test_mini_reads_cache_writes_and_the_responses_form(tmp_path):
    chat = mini(0)
    chat["extra"]["response"]["usage"]["cache_creation_input_tokens"] = 4
    usage = {"input_tokens": 30, "input_tokens_details": {"cached_tokens": 20}, "output_tokens": 3}
    file = write(tmp_path / "1.json", trajectory(chat, {"object": "response", "usage": usage}))
    assert count("mini-swe-agent", file).tokens == cost(0) + Tokens(10 - 4, 20, 4, 3)


def test_a_trajectory_caught_being_rewritten_keeps_its_count(tmp_path):
    file = write(tmp_path / "1.json", trajectory(mini(0), ending=""))
    meter = agent("mini-swe-agent").meter(tmp_path)
    assert "cut short" in meter.read().warnings[0]
    text = json.dumps(trajectory(mini(0), mini(1)))
    for size in (0, 5, 80):
        file.write_text(text[:size])
        assert meter.read().tokens == cost(0)
    file.write_text(text)
    assert (meter.read().tokens, meter.read().warnings) == (cost(0, 1), [])
