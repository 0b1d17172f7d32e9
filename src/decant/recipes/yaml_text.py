"""YAML without its traps for recipes: `no` (Norwegian) as false, the dump `2024.10` as 2024.1, a repeated key."""

import re
from collections.abc import Hashable
from typing import Any

import yaml

_BOOLEAN = "tag:yaml.org,2002:bool"


class Typed(str):
    """A value typed on the command line. The option's type decides what it means, so `2024.10` can stay a name."""


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, value in node.value:
            if key.value == "dump" and value.tag.endswith((":int", ":float", ":timestamp")):
                value.tag = self.DEFAULT_SCALAR_TAG
            if isinstance(key, yaml.ScalarNode) and key.value in seen:
                raise yaml.MarkedYAMLError(problem=f"'{key.value}' is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


_Loader.yaml_implicit_resolvers = {
    first: [(tag, re.compile("(?i)(true|false)$") if tag == _BOOLEAN else pattern) for tag, pattern in resolvers]
    for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}


def parse(text: str | bytes) -> Any:
    return yaml.load(text, _Loader)


def render(value: Any) -> str:
    return yaml.safe_dump(value, sort_keys=False, allow_unicode=True, width=120)
