"""The language as the tests use it, and a printer that is the inverse of its parser."""

import json

from harness.language.errors import LanguageError
from harness.language.model import Branch, ExtraGate, Step, Workflow
from harness.language.operators import OPERATORS
from harness.language.parser import parse

__all__ = [
    "OPERATORS",
    "Branch",
    "ExtraGate",
    "LanguageError",
    "Step",
    "Workflow",
    "parse",
    "quote",
    "unparse",
]


def quote(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def unparse(workflow: Workflow) -> str:
    """For any workflow that `parse` gave, parsing the result gives an equal one."""
    first = workflow.stages[0][0]
    one_step = Workflow(((Step(first.name, first.args, first.text),),), strategy=workflow.strategy)
    if workflow == one_step:
        if workflow.strategy == "json" and not first.text:
            return json.dumps({"prompt": first.name, "args": first.args}, ensure_ascii=False)
        # Without an operator, the line would come back as the simple strategy's.
        return _step(first) + (" *1" if workflow.strategy == "symbolic" else "")
    parts = [f"{mark}{name}" for mark, name in (("@", workflow.framework), ("#", workflow.style)) if name]
    parts.append(" --> ".join(" + ".join(map(_step, stage)) for stage in workflow.stages))
    parts.extend(map(_gate, workflow.gates))
    return " ".join(parts)


def _step(step: Step) -> str:
    parts = [f">>{step.name}"]
    for key, value in step.args.items():
        parts.append(f"{key}={quote(value if isinstance(value, str) else json.dumps(value))}")
    if step.text:
        parts.append(quote(step.text))
    if step.repeat != 1:
        parts.append(f"*{step.repeat}")
    if step.branch:
        parts.append(f"? {quote(step.branch.condition)} : {_step(step.branch.then)}")
    return " ".join(parts)


def _gate(gate: ExtraGate) -> str:
    label = "verify" if gate.kind == "verify" else gate.name
    parts = ["::", f"{label}:{quote(gate.text)}" if label else quote(gate.text)]
    if gate.timeout is not None:
        parts.append(f"timeout:{gate.timeout}")
    if gate.max_rounds is not None:
        parts.append(f"max:{gate.max_rounds}")
    return " ".join(parts)
