"""A workflow as a tree in the terminal."""

import json

from rich.console import Console
from rich.text import Text
from rich.tree import Tree

from harness.language.model import ExtraGate, Step, Workflow
from harness.report.console import text


def show_workflow(workflow: Workflow, console: Console) -> None:
    tree = Tree(text("workflow", "bold") + text(f" ({workflow.strategy})", "dim"), guide_style="dim")
    for label, name in (("framework", workflow.framework), ("style", workflow.style)):
        if name:
            tree.add(_labelled(label, name))
    for number, stage in enumerate(workflow.stages, 1):
        label = f"stage {number}: "
        if len(stage) == 1:
            _add_step(tree, stage[0], label)
        else:
            together = tree.add(text(label, "dim") + text("side by side, then merged"))
            for step in stage:
                _add_step(together, step, "")
    for gate in workflow.gates:
        _add_gate(tree, gate)
    console.print(tree)


def _add_step(parent: Tree, step: Step, label: str) -> None:
    times = f" ×{step.repeat}" if step.repeat > 1 else ""
    node = parent.add(Text.assemble(text(label, "dim"), text(step.name, "bold cyan"), text(times, "yellow")))
    for key, value in step.args.items():
        node.add(text(f"{key} = {json.dumps(value, ensure_ascii=False)}"))
    if step.text:
        node.add(_labelled("text", step.text))
    if step.branch:
        _add_step(node, step.branch.then, f'if "{step.branch.condition}": ')


def _add_gate(parent: Tree, gate: ExtraGate) -> None:
    how = "judged by the Adversary"
    if gate.kind == "verify":
        how = "checked by"
    node = parent.add(_labelled(f"gate {gate.name}, {how}" if gate.name else f"gate, {how}", gate.text))
    if gate.timeout is not None:
        node.add(_labelled("timeout", f"{gate.timeout} s"))
    if gate.max_rounds is not None:
        node.add(_labelled("rounds", f"{gate.max_rounds} at most"))


def _labelled(label: str, content: str) -> Text:
    return Text.assemble(text(f"{label}: ", "dim"), text(content))
