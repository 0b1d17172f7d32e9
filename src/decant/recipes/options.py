"""From a step's name and options, as a user writes them, to the step; and back."""

import inspect
import pkgutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import to_jsonable_python

from decant.errors import UsageError, unknown_name
from decant.recipes import yaml_text
from decant.recipes.yaml_text import Typed
from decant.steps.base import Step
from decant.steps.catalogue import BUILT_IN
from decant.steps.rules import Rule, Rules
from decant.steps.user import Function, import_path

Model = TypeVar("Model", bound=BaseModel)

RULE_TABLES_FILE = Path(__file__).with_name("rules.yaml")
_OFF = ("off", "false", "none", "null")


@cache
def rule_tables() -> dict[str, dict[str, str]]:
    return yaml_text.parse(RULE_TABLES_FILE.read_bytes())


def build_step(name: str, *layers: Mapping[str, Any]) -> Step:
    """Later layers of options override earlier ones."""
    options = {key: value for layer in layers for key, value in layer.items()}
    use = options.pop("use", name)
    if isinstance(use, str) and (use == "rules" or use in rule_tables()):
        return _build_rules(Rules, name, rule_tables().get(use, {}), layers)
    if use == "language_rules":
        written = {key: rule for key, rule in layers[0].items() if isinstance(rule, str) and {"<", ">"} & set(rule)}
        return _build_rules(_find(use), name, written, layers)
    target = _find(use) if isinstance(use, str) else use
    if isinstance(target, Step):
        return build_model(type(target), name, dict(target) | options)
    if isinstance(target, type) and issubclass(target, Step):
        return build_model(target, name, options)
    if isinstance(target, type) or not callable(target):
        raise UsageError(f"Step '{name}' must use a function or a subclass of decant.LocalStep, not {use!r}.")
    return _build_function(name, target, options, written=layers[0])


def describe_step(name: str, step: Step) -> dict[str, Any]:
    """Every option, in the form that `build_step` takes."""
    if isinstance(step, Function):
        arguments = to_jsonable_python(step.arguments, serialize_unknown=True)
        return {"use": import_path(step.function), **_with_sets_sorted(arguments, step.arguments)}
    options = _with_sets_sorted(step.model_dump(mode="json"), dict(step))
    path = import_path(type(step))
    use = next((known for known, known_path in BUILT_IN.items() if known_path == path), path)
    if isinstance(step, Rules):
        use = name if name in rule_tables() and use == "rules" else use
        options = dict.fromkeys(rule_tables().get(use, ()), "off") | options.pop("rules") | options
        if not _counts_stop_words(step):
            del options["stop_words"]
    return options if use == name else {"use": use, **options}


def build_model(model: type[Model], name: str, options: Mapping[str, Any]) -> Model:
    for key in options:
        if key not in model.model_fields:
            raise unknown_name(f"option of {name}", str(key), model.model_fields)
    try:
        return model(**{key: _fit(value, model.model_fields[key].annotation) for key, value in options.items()})
    except ValidationError as error:
        first = error.errors()[0]
        where = f"{name}.{first['loc'][0]} cannot be {first['input']!r}" if first["loc"] else name
        raise UsageError(f"{where}: {first['msg'].removeprefix('Value error, ').rstrip('.')}.") from None


def _with_sets_sorted(dumped: dict[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """A set has another order in each process, so that a rerun would seem to have other settings."""
    sets = {key for key, value in values.items() if isinstance(value, set | frozenset)}
    return {key: sorted(value, key=str) if key in sets else value for key, value in dumped.items()}


def _counts_stop_words(step: Rules) -> bool:
    return any(Rule.parse(rule).metric == "stop_words" for rule in step.rules.values())


def _find(use: str) -> Any:
    if use not in BUILT_IN and ":" not in use and "." not in use:
        raise unknown_name("step", use, [*BUILT_IN, *rule_tables()])
    try:
        return pkgutil.resolve_name(BUILT_IN.get(use, use))
    except Exception as error:  # whatever the user's module raises
        raise UsageError(f"Cannot import the step '{use}': {error}.") from error


def _build_rules(
    model: type[Rules], name: str, table: Mapping[str, str], layers: tuple[Mapping[str, Any], ...]
) -> Rules:
    """An option is a reason, set to a whole rule, to a new limit for the rule that it has, or to `off`."""
    rules, switched_off, others = dict(table), set[str](), {}
    for key, value in (item for layer in layers for item in layer.items() if item[0] != "use"):
        text = str(value).strip()
        if key in model.model_fields and key != "rules":
            others[key] = value
        elif ("<" in text or ">" in text) and not _is_misspelt(key, text, table):
            rules[key] = text
        elif key not in rules:
            raise unknown_name(f"option of {name}", str(key), [*rules, *list(model.model_fields)[1:]])
        elif text.lower() not in _OFF:
            old = Rule.parse(rules[key])
            rules[key] = f"{old.metric} {old.comparison} {text}"
        switched_off = switched_off | {key} if text.lower() in _OFF else switched_off - {key}
    if "stop_words" in others and not any(Rule.parse(rule).metric == "stop_words" for rule in rules.values()):
        raise UsageError(f"{name}.stop_words would have no effect: no rule of that step is on the metric stop_words.")
    active = {reason: rule for reason, rule in rules.items() if reason not in switched_off}
    return build_model(model, name, {"rules": active, **others})


def _is_misspelt(reason: str, rule: str, table: Mapping[str, str]) -> bool:
    """A new rule that is nearly named like one on the same metric was meant to replace it."""
    alike = [known for known in table if Rule.parse(table[known]).metric == Rule.parse(rule).metric]
    return reason not in table and bool(get_close_matches(str(reason).lower(), alike, cutoff=0.85))


def _build_function(
    name: str, function: Callable[..., Any], options: Mapping[str, Any], written: Mapping[str, Any]
) -> Function:
    """A typed value is read as YAML, unless the annotation, the default or the recipe shows the option to be text."""
    try:
        signature = inspect.signature(function)
    except ValueError as error:
        raise UsageError(f"Step '{name}' must use a function of a table: {error}.") from None
    texts = {key for key, value in written.items() if type(value) is str} | {
        key
        for key, known in signature.parameters.items()
        if known.annotation in (str, "str") or type(known.default) is str
    }
    arguments = {
        key: (str if key in texts else _scalar)(value) if isinstance(value, Typed) else value
        for key, value in options.items()
    }
    if all(parameter.kind != parameter.VAR_KEYWORD for parameter in signature.parameters.values()):
        for key in arguments.keys() - signature.parameters.keys():
            raise unknown_name(f"option of {name}", key, list(signature.parameters)[1:])
    try:
        signature.bind(None, **arguments)
    except TypeError as error:
        raise UsageError(f"Step '{name}' cannot call {import_path(function)}: {error}.") from None
    return Function(function=function, arguments=arguments)


def _fit(value: Any, annotation: Any) -> Any:
    """What pydantic does not convert by itself: paths, `none`, and lists written with commas."""
    if isinstance(value, list | tuple):
        return [str(item) if isinstance(item, Path) else item for item in value]
    if not isinstance(value, str | Path):
        return value
    text, kinds = str(value), _kinds(annotation)
    if NoneType in kinds and text.lower() in ("", "none", "null"):
        return None
    if kinds & {tuple, list} and str not in kinds:
        return [item.strip(" '\"") for item in text.removeprefix("[").removesuffix("]").split(",") if item.strip()]
    return _scalar(text) if dict in kinds else text


def _kinds(annotation: Any) -> set[Any]:
    origin = get_origin(annotation)
    if origin is Annotated:
        return _kinds(get_args(annotation)[0])
    if origin in (Union, UnionType):
        return set().union(*map(_kinds, get_args(annotation)))
    return {origin or annotation}


def _scalar(text: str) -> Any:
    with suppress(yaml.YAMLError, ValueError, RecursionError):
        return yaml_text.parse(str(text))
    return str(text)
