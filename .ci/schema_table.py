"""Writes assets/schemas.tsv from the CloudFormation resource schemas that cfn-lint carries.

usage: python .ci/schema_table.py [--check]

The version of cfn-lint is pinned in .ci/requirements.txt. src/catalog/schema.rs
describes the format.
"""

import json
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from importlib.resources import files
from os.path import commonprefix
from pathlib import Path
from typing import Any

Schema = dict[str, Any]

TABLE = Path(__file__).parent.parent / "assets" / "schemas.tsv"
SCHEMAS = Path(str(files("cfnlint"))) / "data" / "schemas"

# Some types nest the same definitions thousands of times. Their deepest levels are left out.
MAX_DEPTH = 8
MAX_PROPERTIES = 1000
# The names of an object's members are listed down to this depth.
MAX_NAMED_DEPTH = 3

# Services that the handlers of other services call too.
SHARED_SERVICES = {"ec2", "iam", "kms", "logs", "secretsmanager", "sso", "tag"}
MIN_SHARED_LETTERS = 3

PATH_FLAGS = {"w": "writeOnly", "c": "createOnly", "k": "conditionalCreateOnly"}


def all_schemas() -> dict[str, Schema]:
    """Every type of every region. Where regions differ, us-east-1 decides."""
    providers = SCHEMAS / "providers"
    names: dict[str, str] = {}
    for provider in [
        *sorted(providers.glob("*-[0-9].json")),
        providers / "us-east-1.json",
    ]:
        names |= json.loads(provider.read_bytes())
    return {
        resource_type: json.loads((SCHEMAS / "resources" / f"{name}.json").read_bytes())
        for resource_type, name in sorted(names.items())
        if resource_type.startswith("AWS::")
    }


def resolve(schema: Schema, node: Schema) -> Schema:
    """Follows references. The properties of alternatives (oneOf, anyOf) are merged."""
    while "$ref" in node:
        node = dict(node)
        target: Any = schema
        for step in node.pop("$ref").split("/")[1:]:
            target = target.get(step, {})
        node = target | node
    properties = dict(node.get("properties", {}))
    for alternative in node.get("oneOf", []) + node.get("anyOf", []):
        properties = alternative.get("properties", {}) | properties
    return node | {"properties": properties}


def element(schema: Schema, node: Schema) -> Schema:
    """A list's element, or the node itself. Paths in the table have no list steps."""
    return (
        resolve(schema, node["items"]) if isinstance(node.get("items"), dict) else node
    )


def properties(schema: Schema) -> Iterator[tuple[str, Schema]]:
    """Each property with its path, level by level."""
    level = [("", resolve(schema, schema))]
    for _ in range(MAX_DEPTH):
        level = [
            (f"{path}/{key}".lstrip("/"), resolve(schema, member))
            for path, node in level
            for key, member in element(schema, node)["properties"].items()
            if isinstance(member, dict)
        ]
        if len(level) > MAX_PROPERTIES:
            return
        yield from level


def plain_path(pointer: str) -> str:
    return "/".join(step for step in pointer.split("/")[2:] if step != "*")


def shape_flags(schema: Schema, node: Schema) -> str:
    inner = element(schema, node)
    is_map = inner.get("patternProperties") or isinstance(
        inner.get("additionalProperties"), dict
    )
    flags = {
        "u": "items" in node and node.get("insertionOrder") is False,
        "m": is_map and "items" not in node and not inner["properties"],
        "n": inner.get("type") == "number",
    }
    return "".join(flag for flag, holds in flags.items() if holds)


def entries(schema: Schema) -> Iterator[str]:
    flags: defaultdict[str, str] = defaultdict(str)
    defaults: dict[str, str] = {}
    for flag, field in PATH_FLAGS.items():
        for pointer in schema.get(f"{field}Properties", []):
            flags[plain_path(pointer)] += flag
    for pointer in schema["primaryIdentifier"]:
        flags[plain_path(pointer)] += "i"
    for pointer, transform in schema.get("propertyTransform", {}).items():
        flags[plain_path(pointer)] += "t"
        if re.fullmatch(r"\$(lower|upper)case\([\w.]+\)", transform):
            flags[plain_path(pointer)] += "l"
    for path, node in properties(schema):
        flags[path] += shape_flags(schema, node)
        if path in schema.get("required", []) and node.get("type") in (
            "string",
            "integer",
        ):
            flags[path] += "r"
        default = json.dumps(node.get("default")).strip('"')
        if default != "null" and re.fullmatch(r"[\w./:*$-]+", default):
            defaults[path] = f"={default}"
    read_only = {plain_path(it) for it in schema.get("readOnlyProperties", [])}
    inside = tuple(f"{path}/" for path in read_only)
    for path, found in sorted(flags.items()):
        if (found or path in defaults) and not f"{path}/".startswith(inside):
            yield f"{path}:{found}{defaults.get(path, '')}"
    yield from (f"{path}:o" for path in sorted(read_only))


def members(schema: Schema) -> Iterator[str]:
    names: defaultdict[str, list[str]] = defaultdict(list)
    for path, _ in properties(schema):
        if path.count("/") < MAX_NAMED_DEPTH:
            parent, _, name = path.rpartition("/")
            names[parent].append(name)
    return (f"{parent}>{','.join(sorted(it))}" for parent, it in sorted(names.items()))


def handlers(schema: Schema) -> str:
    """The first letter of each handler, and what decides whether to read the type."""
    found = schema.get("handlers", {})
    letters = "".join(it[0] for it in ("read", "update", "delete") if it in found)
    reads = found.get("read", {}).get("permissions", [])
    fixed = {
        plain_path(pointer)
        for field in ("createOnly", "readOnly", "writeOnly")
        for pointer in schema.get(f"{field}Properties", [])
    }
    return (
        letters
        + "s" * any("GetSecretValue" in action for action in reads)
        + "f" * (set(schema["properties"]) <= fixed)
    )


def permission_prefixes(schema: Schema) -> Counter[str]:
    handlers = schema.get("handlers", {}).values()
    actions = (
        action for handler in handlers for action in handler.get("permissions", [])
    )
    return Counter(action.split(":")[0].lower() for action in actions if action)


def service_prefix(namespace: str, own: Counter[str], siblings: Counter[str]) -> str:
    """The type's own prefix most like its namespace, or else the namespace's commonest."""
    if namespace in siblings:
        return namespace
    likeness = {it: len(commonprefix([it.replace("-", ""), namespace])) for it in own}
    alike = [it for it, _ in own.most_common() if likeness[it] >= MIN_SHARED_LETTERS]
    common = [it for it, _ in siblings.most_common() if it not in SHARED_SERVICES]
    return max(alike, key=likeness.__getitem__, default=[*common, namespace][0])


def table() -> str:
    schemas = all_schemas()
    namespaces = {name: name.split("::")[1].lower() for name in schemas}
    siblings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for name, schema in schemas.items():
        siblings[namespaces[name]] += permission_prefixes(schema)
    lines = []
    for name, schema in schemas.items():
        namespace = namespaces[name]
        prefix = service_prefix(
            namespace, permission_prefixes(schema), siblings[namespace]
        )
        identifier = "|".join(map(plain_path, schema["primaryIdentifier"]))
        columns = [name, prefix, handlers(schema), identifier]
        lines.append("\t".join([*columns, *entries(schema), *members(schema)]) + "\n")
    return "".join(lines)


def main() -> None:
    if sys.argv[1:] != ["--check"]:
        TABLE.write_text(table(), encoding="utf-8")
    elif TABLE.read_text(encoding="utf-8") != table():
        sys.exit(
            f"{TABLE.name} does not match the schemas. Run: python .ci/schema_table.py"
        )


if __name__ == "__main__":
    main()
