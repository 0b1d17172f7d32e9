"""Finds a recipe, and applies the choices of one run to it."""

import re
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml

from decant.errors import UsageError, unknown_name
from decant.formats.storage import expanded
from decant.recipes import yaml_text
from decant.recipes.options import RULE_TABLES_FILE, build_model, build_step
from decant.recipes.recipe import READ, InputOptions, OutputOptions, Recipe
from decant.steps.any_language import AnyLanguage, CrawlTags
from decant.steps.base import Step
from decant.steps.language import Language
from decant.steps.language_rules import LanguageRules
from decant.steps.rules import ENGLISH_STOP_WORDS, Rule, Rules

RecipeSource = str | Path | Mapping[str, Any]
Names = str | Iterable[str] | None

MAX_RECIPE_BYTES = 1 << 20
_SECTIONS = ("description", "input", "output", "steps")
# A step's name is a prefix of --set, a value in the ledger and a folder of the output.
_RESERVED_NAMES = ("all", "data", "input", "output", "removed", READ)


def built_in_recipes() -> dict[str, Path]:
    paths = sorted(Path(__file__).parent.glob("*.yaml"), key=lambda path: path.stem)
    return {path.stem: path for path in paths if path != RULE_TABLES_FILE}


def load_recipe(
    source: RecipeSource,
    *,
    only: Names = None,
    skip: Names = None,
    until: str | None = None,
    settings: Mapping[str, Any] | None = None,
    embedded: bool = False,
) -> Recipe:
    name, document = ("custom", source) if isinstance(source, Mapping) else _read(source)
    for section in document:
        if section not in _SECTIONS:
            raise unknown_name("section of a recipe", str(section), _SECTIONS)
    written = _step_options(document.get("steps"))
    changes = group_settings(settings or {}, [*written, "input", "output"])
    steps = {step: build_step(step, options, changes[step]) for step, options in written.items()}
    steps |= _following_language_step(steps, changes)
    chosen = _choose(list(steps), only, skip, until)
    steps = {step: steps[step].embedded() if embedded else steps[step] for step in chosen}
    _check_stop_words_fit_language(steps)
    return Recipe(
        name=name,
        description=str(document.get("description") or ""),
        input=build_model(InputOptions, "input", _options("input", document.get("input")) | changes["input"]),
        output=build_model(OutputOptions, "output", _options("output", document.get("output")) | changes["output"]),
        written=steps,
        embedded=embedded,
    )


def with_input_options(settings: Mapping[str, Any] | None, **options: object) -> dict[str, Any]:
    """Arguments such as `files` are short for settings of `input`."""
    return dict(settings or {}) | {f"input.{name}": value for name, value in options.items() if value is not None}


def as_list(given: str | Iterable[str] | None) -> list[str]:
    return [given] if isinstance(given, str) else list(given or ())


def split_names(names: Names) -> list[str]:
    """Names given as a list, with commas, or both."""
    return [name.strip() for part in as_list(names) for name in part.split(",") if name.strip()]


def step_names(names: Names, known: Iterable[str]) -> list[str]:
    found, known = split_names(names), list(known)
    for name in found:
        if name not in known:
            raise unknown_name("step", name, known)
    return found


def _read(source: str | Path) -> tuple[str, Mapping[str, Any]]:
    built_in = built_in_recipes()
    path = built_in.get(str(source).lower()) or expanded(source)
    if not path.is_file():
        if path.suffix or len(path.parts) > 1 or path.is_dir():
            raise UsageError(f"There is no recipe file {source}. The recipe comes first: decant run RECIPE INPUT...")
        raise unknown_name("recipe", str(source), built_in)
    if path.stat().st_size > MAX_RECIPE_BYTES:
        raise UsageError(f"{path} is over 1 MiB, so it is no recipe. The recipe comes first, then the input.")
    try:
        document = yaml_text.parse(path.read_bytes())
    except (yaml.YAMLError, RecursionError, ValueError) as error:  # the last for a date such as 2024-13-01
        raise UsageError(f"The recipe {path} is not valid YAML: {error}") from None
    if not isinstance(document, Mapping):
        raise UsageError(f"The recipe {path} needs a 'steps:' section. `decant recipes fineweb` prints an example.")
    if path not in built_in.values():
        # The user's own steps are imported from beside the recipe, or from the current folder.
        sys.path.extend(folder for folder in map(str, (path.resolve().parent, Path.cwd())) if folder not in sys.path)
    return path.stem, document


def _step_options(section: Any) -> dict[str, dict[str, Any]]:
    """Steps may be one mapping, or a list of names and mappings."""
    steps: dict[str, dict[str, Any]] = {}
    for entry in section if isinstance(section, list | tuple) else [section]:
        if not isinstance(entry, str | Mapping):
            raise UsageError("A recipe needs a 'steps:' section of names. `decant recipes fineweb` prints an example.")
        for name, options in {entry: None}.items() if isinstance(entry, str) else entry.items():
            if name in steps:
                raise UsageError(f"The step '{name}' is given twice. Give one another name, with 'use: {name}'.")
            if name in _RESERVED_NAMES or not re.fullmatch(r"[A-Za-z][\w-]{0,63}", str(name)):
                raise UsageError(
                    f"A step cannot be named '{name}'. Use letters, digits, _ and -, and none of "
                    f"{', '.join(_RESERVED_NAMES)}; an import path goes in the step's 'use' option."
                )
            steps[name] = (
                {"use": options} if callable(options) or isinstance(options, Step) else _options(name, options)
            )
    return steps


def _options(name: str, written: Any) -> dict[str, Any]:
    if written is not None and not isinstance(written, Mapping):
        raise UsageError(f"The options of '{name}' must be lines of 'option: value', not {written!r}.")
    return dict(written or {})


def group_settings(settings: Mapping[str, Any], owners: list[str]) -> dict[str, dict[str, Any]]:
    grouped: dict[str, dict[str, Any]] = {owner: {} for owner in owners}
    for key, value in settings.items():
        owner, _, option = key.partition(".")
        if not option:
            raise UsageError(f"A setting is written step.option=value, as in language.min_score=0.8; got '{key}'.")
        if owner not in grouped:
            raise unknown_name("step", owner, owners)
        grouped[owner][option] = value
    return grouped


def _choose(names: list[str], only: Names, skip: Names, until: str | None) -> list[str]:
    wanted = set(step_names(only, names) or names) - set(step_names(skip, names))
    last = max(map(names.index, step_names(until, names)), default=len(names))
    chosen = [name for name in names[: last + 1] if name in wanted]
    if not chosen and split_names(only):
        raise UsageError("No step is left to run: --skip or --until leaves out all that --only names.")
    return chosen


def _following_language_step(steps: Mapping[str, Step], changes: Mapping[str, Mapping[str, Any]]) -> dict[str, Step]:
    """Languages and their settings are chosen once. A step's own choice stands, unless a setting changes the lead."""
    lead = next((name for name, step in steps.items() if isinstance(step, AnyLanguage)), None)
    followers: dict[str, Step] = {}
    for name, step in steps.items():
        if lead and isinstance(step, LanguageRules | CrawlTags):
            fields = type(step).model_fields
            shared = (fields.keys() & {"languages", "settings"}) - changes[name].keys()
            taken = [key for key in shared if key in changes[lead] or getattr(step, key) == fields[key].default]
            followers[name] = step.model_copy(update={key: getattr(steps[lead], key) for key in taken})
    return followers


def _check_stop_words_fit_language(steps: Mapping[str, Step]) -> None:
    chosen = [code for step in steps.values() if isinstance(step, Language) for code in step.languages]
    others = [code for code in chosen if code.lower().split("_")[0] not in ("en", "eng")]
    tables = {name: step for name, step in steps.items() if others and isinstance(step, Rules)}
    for name, step in tables.items():
        for reason, metric in ((reason, Rule.parse(rule).metric) for reason, rule in step.rules.items()):
            if metric == "dclm_stop_words" or (metric == "stop_words" and step.stop_words == ENGLISH_STOP_WORDS):
                own = f"Give that language's with --set {name}.stop_words=A,B,C. " if metric == "stop_words" else ""
                raise UsageError(
                    f"Step '{name}' demands English stop words, so it would remove nearly every document in "
                    f"'{others[0]}'. {own}--set {name}.{reason}=off switches that rule off. "
                    "The recipe fineweb-2 has each language's own limits."
                )
