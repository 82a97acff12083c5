"""Prompt templates: strict variables, and the arguments that a step declares."""

import functools
from collections.abc import Collection, Mapping
from typing import Literal

import jinja2
import jinja2.meta
import msgspec
from jinja2.sandbox import SandboxedEnvironment
from msgspec import Struct, field

from harness.errors import HarnessError, suggest
from harness.language.model import Step
from harness.system.yamlfile import load, split_front_matter

_JINJA = SandboxedEnvironment(undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True)
_TYPES = {"string": str, "int": int, "integer": int, "number": float, "bool": bool, "boolean": bool}


class _Argument(Struct):
    type: Literal["string", "int", "integer", "number", "bool", "boolean"] = "string"
    required: bool = False
    default: str | None = None
    description: str = ""


class _Declaration(Struct):
    description: str = ""
    args: dict[str, _Argument] = field(default_factory=dict)


def require_variables(name: str, source: str, known: Collection[str]) -> None:
    """Refuse a template that could not be filled in, before anything is spent."""
    try:
        used = jinja2.meta.find_undeclared_variables(_JINJA.parse(source))
    except jinja2.TemplateSyntaxError as error:
        raise HarnessError(f"prompts/{name}:{error.lineno}: {error.message}") from None
    for variable in sorted(used - set(known)):
        line = source.count("\n", 0, source.find(variable)) + 1
        raise HarnessError(
            f"prompts/{name}:{line}: unknown variable {variable!r}. {suggest(variable, known)}"
        )


def render(name: str, source: str, variables: Mapping[str, object]) -> str:
    try:
        return _compiled(source).render(variables).strip()
    except (jinja2.TemplateError, TypeError, ValueError, ArithmeticError) as error:
        raise HarnessError(f"prompts/{name}: {error}") from None


def instruction(step: Step, source: str) -> str:
    """A step template with its arguments checked and filled in, and then the step's free text."""
    name = f"{step.name}.md"
    head, body = split_front_matter(source)
    body = "\n" * (source.count("\n") - body.count("\n")) + body  # errors name the file's own lines
    values = _arguments(step, load(head, _Declaration, f"prompts/{name}").args)
    variables = {**values, "args": values, "text": step.text}
    require_variables(name, body, variables)
    filled = render(name, body, variables)
    if step.text in filled:
        return filled
    return f"{filled}\n\n{step.text}"


def _arguments(step: Step, declared: Mapping[str, _Argument]) -> dict[str, object]:
    for key in step.args.keys() - declared.keys():
        raise HarnessError(f">>{step.name} has no argument {key!r}. {suggest(key, declared)}")
    values: dict[str, object] = {}
    for key, argument in declared.items():
        given = step.args.get(key, argument.default)
        if given is None and argument.required:
            raise HarnessError(f">>{step.name} needs the argument {key}=… ({argument.type})")
        try:
            values[key] = (
                None if given is None else msgspec.convert(given, _TYPES[argument.type], strict=False)
            )
        except msgspec.ValidationError:
            raise HarnessError(
                f">>{step.name}: {key} must be of type {argument.type}, not {given!r}"
            ) from None
    return values


@functools.lru_cache(maxsize=64)
def _compiled(source: str) -> jinja2.Template:
    return _JINJA.from_string(source)
