"""Lists in variants, and settings that were pasted or typed with tabs."""

import msgspec
import pytest

from harness.config import Settings
from harness.config.file import read_settings
from harness.errors import HarnessError


def settings(text):
    return msgspec.convert(read_settings(text, "harness.yaml").data, Settings)


def test_lists_make_a_variant_for_each_combination():
    found = settings(
        "variants:\n  v:\n    protocol: [solo, checked]\n    default: false\n"
        "    builder: [{agent: claude, model: [big, 4.10], args: [-x]}, 'codex:small']\n"
    ).variants
    assert list(found) == [
        f"v-{agent}-{protocol}"
        for agent in ("claude:big", "claude:4.10", "codex:small")
        for protocol in ("solo", "checked")
    ]
    one = found["v-claude:4.10-checked"]
    assert (one.builder.model, one.builder.args, one.protocol, one.default) == (
        "4.10",
        ("-x",),
        "checked",
        False,
    )


@pytest.mark.parametrize(
    ("variant", "names"),
    [
        ("{builder: claude, protocol: [solo]}", ["v"]),
        ("{builder: {agent: claude, model: [a, b]}}", ["v-a", "v-b"]),
        ("{builder: claude, adversary: [null, codex]}", ["v-none", "v-codex"]),
        ("{builder: {agent: replay, script: [x/a.yaml, x/b.yaml]}}", ["v-a", "v-b"]),
        ("{builder: [{agent: command, run: a}, {agent: command, run: b}]}", ["v-1", "v-2"]),
        ("{builder: claude, command: ['#terse >>a', '>>a']}", ["v-1", "v-2"]),
    ],
)
def test_only_what_differs_goes_into_a_name(variant, names):
    assert list(settings(f"variants:\n  v: {variant}\n").variants) == names


def test_a_star_is_named_by_its_lists_alone():
    assert list(settings("variants:\n  '*': {builder: [claude, codex]}\n").variants) == ["claude", "codex"]


@pytest.mark.parametrize(
    "text",
    [
        "```yaml\ntimeout: 5\nlimits:\n  rounds: 2\n```\n",
        "Here are your settings:\n\n```yaml\ntimeout: 5\nlimits:\n  rounds: 2\n```\n\nNote: save it.\n",
        "~~~\ntimeout: 5\n~~~\nlimits:\n  rounds: 2\n",
        "timeout: 5\nlimits:\n  tokens: 9\n\trounds: 2\n",
        "timeout: 5\nlimits:\n\trounds: 2\n        tokens: 9\n",
    ],
)
def test_fences_and_tabs_among_spaces_are_understood(text):
    found = settings(text)
    assert (found.timeout, found.limits.rounds) == (5, 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("variants:\n  v: {builder: []}\n", ":2: variant v: the list under `builder` is empty"),
        ("variants:\n  v-solo: {}\n  v: {protocol: [solo, checked]}\n", ":3: .*another variant .*'v-solo'"),
        ("variants:\n  v:\n    protocol: [solo, chekced]\n", ":3: .*Did you mean 'checked'"),
        ("variants:\n  v: {builder: {model: a}}\n", ":2: .*'agent' is missing"),
        ("```yaml\ntimeout: 5\ntimeuot: 6\n```\n", ":3: unknown key"),
        ("limits:\n   tokens: 9\n\trounds: 2\n", ":3: this line is indented with a tab"),
        ("limits:\n  tokens: 9\n   rounds: 2\n", ":3: this line is indented too far"),
        ("timeout: 5\nnetwork\n\nstart: empty\n", ":2: expected `key: value`"),
    ],
)
def test_mistakes_are_named_with_their_line(text, message):
    with pytest.raises(HarnessError, match=rf"^harness\.yaml{message}"):
        settings(text)
