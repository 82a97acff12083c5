import msgspec

from harness.agents.usage import Tokens
from harness.report.variants import Comparison, FalseDones, compare
from tests.reports.runs import approach, inputs, journal, make_run, models


def figures(folder, journals, protocol="checked", **options):
    return inputs(make_run(folder, {"v": (approach(protocol), journals)}, **options))[2].variants[0]


def counts(*rates):
    return [(rate.count, rate.total) for rate in rates]


def test_the_three_levels_and_what_shows_each_false_done(tmp_path):
    journals = [
        journal(),
        journal(hidden=["D1"]),
        journal("false-done", visible=["D2"]),
        journal("out-of-rounds", failure="rounds", visible=["D1"], hidden=["D1"]),
        journal("agent-error", failure="error", visible=["D1"], hidden=None),
    ]
    v = figures(tmp_path, journals, "solo")
    assert counts(v.claimed_done, v.visible_pass, v.hidden_pass) == [(3, 5), (2, 5), (2, 5)]
    assert counts(v.completion, v.success, v.false_done) == [(2, 5), (1, 5), (2, 5)]
    assert v.false_done_evidence == FalseDones(1, 1, {"sum/D2": 1}, {"sum/D1": 1})
    assert [(p.k, round(p.at_least_one, 9), p.all) for p in v.pass_k[:2]] == [(1, 0.2, 0.2), (2, 0.4, 0)]


def test_infrastructure_failures_are_listed_apart(tmp_path):
    broken = journal("agent-error", failure="auth", detail="no key", hidden=None, seconds=999)
    v = figures(tmp_path, [journal(), broken, journal()[:3], []])
    assert (v.counted, v.seconds.value, v.outcomes) == (1, 10, {"complete": 1})
    assert [(e.trial, e.failure) for e in v.excluded] == [
        ("v-2", "auth"),
        ("v-3", "interrupted"),
        ("v-4", "interrupted"),
    ]


def test_a_variant_without_trials_has_no_figures(tmp_path):
    v = figures(tmp_path, [[]])
    assert {v.completion, v.false_done, v.rounds, v.seconds, v.tokens, v.usd} == {None}


def test_without_hidden_checks_nothing_is_hidden_verified(tmp_path):
    v = figures(tmp_path, [journal(hidden=None, usd=1.0, tokens=Tokens(5))], hidden=False)
    assert {v.hidden_pass, v.success, v.usd_per_success, v.tokens_per_success} == {None}
    assert (v.usd.value, v.pass_k[0].all) == (1, 1)


def test_failures_count_towards_the_cost_of_a_success(tmp_path):
    v = figures(tmp_path, [journal(usd=1.0), journal(usd=2.0, hidden=["D1"]), journal(usd=3.0)])
    assert (v.usd.value, v.usd_per_success.value, v.tokens_per_success) == (2, 3, None)


def test_an_unmeasured_trial_is_not_taken_for_a_free_one(tmp_path):
    v = figures(tmp_path, [journal(usd=4.0, tokens=Tokens(8)), journal()])
    assert (v.usd.value, v.usd.total, v.tokens.input.value, v.usd_per_success) == (4, 1, 8, None)


def test_the_roles_add_up_when_one_had_no_turn(tmp_path):
    journals = [journal(tokens=Tokens(10), review=Tokens(6)), journal(tokens=Tokens(20))]
    v = figures(tmp_path, journals, "adversarial")
    assert [means.total.value for means in (v.tokens, *v.tokens_by_role.values())] == [18, 15, 3]


def test_one_role_is_reported_when_only_it_was_measured(tmp_path):
    v = figures(tmp_path, [journal(review=Tokens(6))], "adversarial")
    assert (v.tokens, v.tokens_by_role["builder"]) == (None, None)
    assert v.tokens_by_role["adversary"].total.value == 6


def test_the_comparison_is_json_and_does_not_depend_on_order(tmp_path):
    run, summaries, comparison = inputs(models(tmp_path))
    assert msgspec.json.decode(msgspec.json.encode(comparison), type=Comparison) == comparison
    assert compare(run.manifest, summaries[::-1]) == comparison
    alone, verified, reviewed, _ = comparison.variants
    assert (alone.name, alone.versus_baseline) == ("alone", {})
    assert verified.versus_baseline["success"].finding == "no-detectable-difference"
    assert reviewed.versus_baseline["false_done"].finding == "lower"
