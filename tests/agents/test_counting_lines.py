"""Claude Code, Codex and Gemini, which append JSON Lines."""

import json
import os
import tracemalloc

import pytest

from harness.agents.counting import lines, reader
from tests.agents.samples import (
    AGENTS,
    CLAUDE_PROMPT,
    GEMINI_HEAD,
    Tokens,
    agent,
    claude,
    codex,
    codex_meta,
    cost,
    count,
    gemini,
    write,
)

FORMS = {
    "claude": (CLAUDE_PROMPT, claude),
    "codex": (codex_meta("a"), codex),
    "gemini": (GEMINI_HEAD, gemini),
}
each_form = pytest.mark.parametrize(("name", "head", "reply"), [(k, *v) for k, v in FORMS.items()], ids=FORMS)


@pytest.mark.parametrize("name", AGENTS)
def test_a_path_that_is_not_there_yet_holds_nothing(name, tmp_path):
    assert count(name, tmp_path / "later").models == {}
    assert count(name, tmp_path).models == {}


@each_form
def test_a_reply_counts_once_however_many_lines_and_files_repeat_it(name, head, reply, tmp_path):
    write(tmp_path / "a.jsonl", head, reply(0), reply(0), reply(1))
    write(tmp_path / "deep/fork.jsonl", head, reply(0), reply(1), reply(2))
    usage = count(name, tmp_path)
    assert (usage.models, usage.warnings) == ({"big": cost(0, 1, 2)}, [])


@each_form
def test_a_growing_file_is_right_at_every_byte(name, head, reply, tmp_path):
    text = "".join(json.dumps(record) + "\n" for record in (head, reply(0), reply(1)))
    file, meter = tmp_path / "a.jsonl", agent(name).meter(tmp_path)
    for size, character in enumerate(text, 1):
        write(file, character)
        complete = text[: size + 1].count("\n")
        assert meter.read().tokens == cost(*range(complete - 1)), size
    assert meter.read().warnings == []


@each_form
def test_a_torn_line_is_left_out_and_the_record_appended_to_it_is_not(name, head, reply, tmp_path):
    file = write(tmp_path / "a.jsonl", head, reply(0), json.dumps(reply(1))[:-20])
    killed = count(name, file)
    assert killed.tokens == cost(0)
    assert "cut off" in killed.warnings[0]
    write(file, reply(2), reply(3))
    resumed = count(name, file)
    assert resumed.tokens == cost(0, 2, 3)
    assert "line 3 is damaged" in resumed.warnings[0]


@each_form
def test_a_run_that_was_never_answered_cost_nothing(name, head, reply, tmp_path):
    assert count(name, write(tmp_path / "a.jsonl", head)).tokens == Tokens()


@each_form
@pytest.mark.parametrize(
    "renamed", [("input", "prompt"), ("usage", "spent"), ("assistant", "model"), ("_record", "")], ids=str
)
def test_a_changed_form_is_unknown_and_never_zero(name, head, reply, renamed, tmp_path):
    changed = json.dumps(reply(0)).replace(*renamed)
    if changed == json.dumps(reply(0)):
        changed = changed.replace("tokens", "counts")
    usage = count(name, write(tmp_path / "a.jsonl", head, changed + "\n"))
    assert usage.tokens is None
    assert usage.warnings


@pytest.mark.parametrize("wrong", [-1, "12", 1.5, None, True, 2**70])
def test_one_unreadable_count_spoils_the_total(wrong, tmp_path):
    usage = count("claude", write(tmp_path / "a.jsonl", claude(0), claude(1, input_tokens=wrong)))
    assert usage.tokens is None
    assert "line 2" in usage.warnings[0]


def test_a_server_that_reports_zero_has_not_measured(tmp_path):
    silent = claude(0, input_tokens=0, cache_read_input_tokens=0, output_tokens=0)
    assert count("claude", write(tmp_path / "a.jsonl", silent)).tokens is None


@pytest.mark.parametrize("name", AGENTS)
@pytest.mark.parametrize("writer", FORMS)
def test_another_agents_transcript_is_unknown(name, writer, tmp_path):
    head, reply = FORMS[writer]
    usage = count(name, write(tmp_path / "a.jsonl", head, reply(0)))
    assert usage.tokens == (cost(0) if name == writer else None)


def test_a_stranger_in_the_folder_matters_only_if_it_holds_counts(tmp_path):
    write(tmp_path / "a.jsonl", claude(0))
    write(tmp_path / "todo.jsonl", {"task": 'log "input_tokens": 5'}, [1, 2])
    os.mkfifo(tmp_path / "pipe.jsonl")
    assert count("claude", tmp_path).tokens == cost(0)
    write(tmp_path / "new.jsonl", {"kind": "reply", "input_tokens": 5})
    assert count("claude", tmp_path).tokens is None


def test_deleting_or_rewriting_a_transcript_gives_nothing_back(tmp_path):
    file, meter = write(tmp_path / "a.jsonl", claude(0), claude(1)), agent("claude").meter(tmp_path)
    meter.read()
    file.unlink()
    assert meter.read().tokens == cost(0, 1)
    write(file, claude(2))
    assert meter.read().tokens == cost(0, 1, 2)


def test_half_a_surrogate_pair_does_not_hide_a_reply(tmp_path):
    reply = claude(0)
    reply["message"]["content"] = "cut \ud83d, and a literal \\ud83d"
    usage = count("claude", write(tmp_path / "a.jsonl", reply))
    assert (usage.tokens, usage.warnings) == (cost(0), [])


def test_an_overlong_line_is_passed_over_unless_it_holds_counts(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "LONGEST_LINE", 400)
    file = write(tmp_path / "a.jsonl", claude(0), {"picture": "x" * 3_000_000}, claude(1))
    assert count("claude", file).tokens == cost(0, 1)
    write(file, {"picture": "x" * 3_000_000, **claude(2)})
    assert count("claude", file).tokens is None


def test_memory_does_not_grow_with_the_number_of_replies(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "_BATCH", 100)
    line = json.dumps(claude(0)) + "\n"
    file = write(tmp_path / "a.jsonl", *(line.replace('"m0"', f'"m{n % 15_000}"') for n in range(20_000)))
    meter = agent("claude").meter(file)
    tracemalloc.start()
    try:
        assert meter.read().tokens.total == 15_000 * cost(0).total
        assert tracemalloc.get_traced_memory()[1] < 300_000  # the ids alone would take 800 KB
    finally:
        tracemalloc.stop()


def test_claude_keeps_the_final_count_of_a_reply_in_either_order(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "_BATCH", 1)
    opening = [claude(n, output_tokens=1) for n in (0, 1)]
    file = write(tmp_path / "a.jsonl", opening[0], claude(0), claude(1), opening[1])
    assert count("claude", file).tokens == cost(0, 1)


def test_claude_counts_by_model_and_leaves_out_its_own_notices(tmp_path):
    notice = claude(2, "<synthetic>")
    file = write(tmp_path / "a.jsonl", claude(0), claude(1, "small", cache_creation_input_tokens=9), notice)
    assert count("claude", file).models == {"big": cost(0), "small": cost(1) + Tokens(cache_write=9)}


def test_claudes_event_stream_is_not_taken_for_a_transcript(tmp_path):
    event = {"type": "assistant", "session_id": "s", "message": claude(0, output_tokens=1)["message"]}
    usage = count("claude", write(tmp_path / "stdout.jsonl", event))
    assert usage.tokens is None
    assert "event stream" in usage.warnings[0]
    write(tmp_path / "a.jsonl", claude(0))
    assert count("claude", tmp_path).tokens == cost(0)


def test_one_claude_file_needs_and_brings_its_subagents(tmp_path):
    result = {"status": "completed", "agentId": "kid", "usage": claude(1)["message"]["usage"]}
    file = write(tmp_path / "s.jsonl", claude(0), {**CLAUDE_PROMPT, "toolUseResult": result})
    write(tmp_path / "other.jsonl", claude(2))
    assert count("claude", file).tokens is None
    write(tmp_path / "s/subagents/agent-kid.jsonl", {**claude(1), "agentId": "kid"})
    assert count("claude", file).tokens == cost(0, 1)


def own_total(*numbers, model="big"):
    got = cost(*numbers)
    usage = {"inputTokens": got.input, "cacheReadInputTokens": got.cache_read, "outputTokens": got.output}
    return {"type": "cost-state", "startTime": 5, "modelUsage": {model: usage}}


def test_claudes_own_total_adds_a_compaction_once_across_a_fork(tmp_path):
    write(tmp_path / "a.jsonl", claude(0), own_total(0), own_total(0, 1))
    write(tmp_path / "fork.jsonl", claude(0), claude(2), own_total(0, 1, 2))
    assert count("claude", tmp_path).models == {"big": cost(0, 1, 2)}


@pytest.mark.parametrize("model", ["big", "an-alias-of-big"])
def test_claudes_own_total_neither_drops_a_killed_turn_nor_counts_twice(model, tmp_path):
    file = write(tmp_path / "a.jsonl", claude(0), claude(1), own_total(1, model=model))
    assert count("claude", file).models == {"big": cost(0, 1)}


def test_codex_takes_cache_writes_out_of_the_input_and_ignores_running_totals(tmp_path):
    running = {"type": "event_msg", "payload": {"type": "token_count", "info": codex(5)["payload"]}}
    file = write(tmp_path / "a.jsonl", codex_meta("a"), codex(0, cache_write_input_tokens=4), running)
    assert count("codex", file).tokens == cost(0) + Tokens(input=-4, cache_write=4)
    assert count("codex", write(tmp_path / "old.jsonl", codex_meta("b"), running)).tokens is None
    assert count("codex", write(file, codex(1, input_tokens=1))).tokens is None


def test_one_codex_rollout_brings_its_descendants_from_any_day(tmp_path):
    file = write(tmp_path / "2030/01/31/a.jsonl", codex_meta("a"), codex(0))
    write(tmp_path / "2030/01/31/b.jsonl", codex_meta("b", "a"), codex_meta("a"), codex(0), codex(1))
    write(tmp_path / "2030/02/01/c.jsonl", codex_meta("c", "b"), codex(2))
    write(tmp_path / "2030/02/01/d.jsonl", codex_meta("d"), codex(3))
    assert count("codex", file).tokens == cost(0, 1, 2)


def test_gemini_counts_rewound_replies_checkpoints_and_subagents(tmp_path):
    early = {**gemini(0), "tokens": None}
    records = [early, gemini(0), {"$rewindTo": "m0"}, {"$set": {"messages": [gemini(0), gemini(1)]}}]
    file = write(tmp_path / "session-2030-12345678.jsonl", GEMINI_HEAD, *records)
    write(tmp_path / "12345678-abcd/kid.jsonl", GEMINI_HEAD, gemini(2))
    write(tmp_path / "87654321-abcd/kid.jsonl", GEMINI_HEAD, gemini(3))
    assert count("gemini", file).tokens == cost(0, 1, 2)


def test_claudes_one_hour_cache_writes_are_a_part_of_its_cache_writes(tmp_path):
    split = {"ephemeral_5m_input_tokens": 30, "ephemeral_1h_input_tokens": 70}
    reply = claude(0, cache_creation_input_tokens=100, cache_creation=split)
    plain = claude(1, cache_creation_input_tokens=5)
    usage = count("claude", write(tmp_path / "s.jsonl", CLAUDE_PROMPT, reply, reply, plain))
    assert (usage.tokens.cache_write, usage.cache_write_1h) == (105, {"big": 70})
