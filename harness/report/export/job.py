"""The job's folder: the files by which Harbor's viewer lists a job and its trials."""

import json
import uuid
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from harness.agents.events import JsonObject
from harness.bench.manifest import TrialName
from harness.bench.run import Run
from harness.errors import HarnessError
from harness.report.export.trajectory import token_counts, trajectory
from harness.report.sample import as_counted, examined, solved
from harness.system.files import write_atomic
from harness.system.text import count
from harness.trial.journal.records import TrialEnded
from harness.trial.journal.summary import TrialSummary, total_tokens, total_usd
from harness.trial.spec import Approach

_DATASET = "harness"
# Where a job names no environment or agent, Harbor shows Docker and its reference solution, "oracle".
_ENVIRONMENT = {"import_path": "harness"}


class Export:
    def __init__(self, run: Run, folder: Path) -> None:
        self._run, self._folder = run, folder.resolve()
        self._id = uuid.uuid5(uuid.NAMESPACE_URL, f"gate-harness:{run.name}:{run.manifest.created}")
        self._summaries: list[TrialSummary] = []
        self.results: list[JsonObject] = []
        self.files: list[Path] = []
        self.warnings: list[str] = []

    def write(self) -> "Export":
        """A trial that has not started is left out, and so is one whose journal is damaged."""
        self._require_room()
        self._save("result.json", self._job())  # marks the folder as ours, should this be cut short
        manifest, summaries = self._run.manifest, self._run.summaries()
        counted = as_counted(manifest, summaries)
        for trial, summary, scored in zip(manifest.trials, summaries, counted, strict=True):
            records, damage = self._run.journal(trial.name)
            if damage:
                self.warnings.append(f"{trial.name} was left out: {damage}")
            elif records:
                self._summaries.append(summary)
                self._trial(trial, summary, scored)
        self._save("config.json", self._config())
        self._save("result.json", self._job())
        self.files = sorted(set(self.files))
        if errors := sum("exception_info" in result for result in self.results):
            self.warnings.append(
                f"Harbor's `mean` gives 0 to the {count(errors, 'trial')} that could not be carried out. "
                "`mean_without_errors` leaves them out, as the harness's reports do."
            )
        return self

    def _require_room(self) -> None:
        folder = self._folder
        with suppress(OSError, ValueError, LookupError, TypeError):
            if json.loads((folder / "result.json").read_bytes())["id"] == str(self._id):
                return
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise HarnessError(
                f"{folder} holds something other than an export of this run; name a new folder"
            )

    def _trial(self, trial: TrialName, summary: TrialSummary, scored: TrialSummary) -> None:
        """`scored` is the trial as the reports count it."""
        manifest, records = self._run.manifest, self._run.records(trial.name)
        approach, problem = manifest.approach(trial), manifest.problems[trial.problem]
        name, task = trial.name.replace("/", "__"), trial.problem or "task"
        agent = {
            "name": _agent_name(trial.variant, approach),
            "version": manifest.agent_versions.get(approach.builder.agent) or manifest.harness,
        }
        model = approach.builder.model
        facts = {
            "protocol": approach.protocol,
            "builder": approach.builder.label,
            "adversary": approach.adversary and approach.adversary.label,
            "scripted": approach.scripted,
            "repeat": trial.repeat,
            "steered": summary.steered,
        }
        facts |= {key: getattr(scored, key) for key in ("outcome", "hidden")}
        for figure in ("rounds", "false_done", "false_claims", "unconfirmed_findings"):
            if examined(figure, manifest, scored):
                facts[figure] = getattr(scored, figure)
        result: JsonObject = {
            "id": uuid.uuid5(self._id, name),
            "task_name": task,
            "trial_name": name,
            "trial_uri": (self._folder / name).as_uri(),
            "task_id": {"path": task},
            "source": _DATASET,
            "task_checksum": problem.digest,
            "config": {
                "task": {"path": task},
                "trial_name": name,
                "job_id": self._id,
                "agent": _agent_config(trial.variant, approach),
                "environment": _ENVIRONMENT,
            },
            "agent_info": agent | {"model_info": {"name": model} if model else None},
            "agent_result": _spent([summary]) | {"metadata": facts},
            "started_at": records[0].at,
            "finished_at": records[-1].at if isinstance(records[-1], TrialEnded) else None,
        }
        if scored.infrastructure:  # it says nothing about the agent, so it has no reward
            was_interrupted = "interrupted" in (scored.outcome, scored.failure)
            result["exception_info"] = {
                "exception_type": "CancelledError" if was_interrupted else "InfrastructureError",
                "exception_message": scored.detail,
                "exception_traceback": "",
                "occurred_at": records[-1].at,
            }
        else:
            result["verifier_result"] = {"rewards": {"reward": float(solved(scored))}}
        described = agent | {"model_name": model, "extra": facts}
        steps = trajectory(self._run.trial_folder(trial.name), records, summary, approach, described)
        self._save(f"{name}/agent/trajectory.json", steps)
        self._save(f"{name}/config.json", result["config"])
        self._save(f"{name}/result.json", result)
        self.results.append(result)

    def _config(self) -> JsonObject:
        manifest = self._run.manifest
        variants = dict.fromkeys(trial.variant for trial in manifest.trials)
        return {
            "job_name": self._folder.name,
            "n_attempts": max(trial.repeat for trial in manifest.trials),
            "agents": [_agent_config(name, manifest.variants[name]) for name in variants],
            "environment": _ENVIRONMENT,
            "datasets": [{"path": _DATASET}],
        }

    def _job(self) -> JsonObject:
        groups: dict[str, list[JsonObject]] = defaultdict(list)
        for result in self.results:
            agent = result["agent_info"]
            model = [agent["model_info"]["name"]] if agent["model_info"] else []
            groups["__".join([agent["name"], *model, _DATASET])].append(result)
        total, ends = len(self._run.manifest.trials), [result["finished_at"] for result in self.results]
        return {
            "id": self._id,
            "started_at": self._run.manifest.created,
            "finished_at": max(ends) if len(ends) == total and ends and all(ends) else None,
            "n_total_trials": total,
            "stats": {
                "n_completed_trials": len(self.results),
                "n_errored_trials": sum("exception_info" in result for result in self.results),
                "evals": {key: _evaluation(results) for key, results in groups.items()},
                **_spent(self._summaries),
            },
        }

    def _save(self, name: str, content: JsonObject) -> None:
        text = json.dumps(_measured(msgspec.to_builtins(content)), indent=1, ensure_ascii=False)
        write_atomic(self._folder / name, text + "\n")
        self.files.append(self._folder / name)


def _agent_name(variant: str, approach: Approach) -> str:
    """Harbor compares agents by name, and what we compare is variants."""
    if approach.scripted:
        return f"{variant} (scripted)"
    return variant


def _agent_config(variant: str, approach: Approach) -> JsonObject:
    return {"name": _agent_name(variant, approach), "model_name": approach.builder.model}


def _spent(summaries: Sequence[TrialSummary]) -> JsonObject:
    prompt, cached, output = token_counts(total_tokens(summary.tokens() for summary in summaries))
    usd = total_usd(summary.usd() for summary in summaries)
    return {"n_input_tokens": prompt, "n_cache_tokens": cached, "n_output_tokens": output, "cost_usd": usd}


def _evaluation(results: Sequence[JsonObject]) -> JsonObject:
    rewards = [r["verifier_result"]["rewards"]["reward"] for r in results if "verifier_result" in r]
    errors = len(results) - len(rewards)
    metrics = [{"mean": sum(rewards) / len(results)}]  # by Harbor's rule, so that jobs compare
    if errors and rewards:
        metrics.append({"mean_without_errors": sum(rewards) / len(rewards)})
    return {"n_trials": len(rewards), "n_errors": errors, "metrics": metrics}


def _measured(value: Any) -> Any:
    """Without the fields that have no value. A tool's arguments stay as they were."""
    if isinstance(value, dict):
        kept = {key: part for key, part in value.items() if part is not None}
        return {key: part if key == "arguments" else _measured(part) for key, part in kept.items()}
    if isinstance(value, list):
        return [_measured(part) for part in value]
    return value
