"""Checks that CRDs have each field of a table, with the same type and constraints.

Usage: check_api_fields.py TABLE CRD...
The table is tab-separated, with the columns kind, version, path, type and constraints.
"""

import csv
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

Schema = dict[str, Any]
NOT_CONSTRAINTS = {"description", "type", "format", "properties", "items", "additionalProperties", "required", "anyOf"}
# The schema may leave these out, because a template needs neither. Admission requires them of a control plane.
MAY_BE_OPTIONAL = ("machineTemplate.spec", "machineTemplate.spec.infrastructureRef", "machineTemplate.infrastructureRef")


def describe(schema: Schema, required: bool) -> tuple[str, set[str]]:
    """Returns a field's type and constraints, spelt as in the table."""
    kind = ":".join(schema[key] for key in ("type", "format") if key in schema)
    constraints = {"required"} if required else set()
    for key in schema.keys() - NOT_CONSTRAINTS:
        name = key.removeprefix("x-kubernetes-")
        if name == "int-or-string":
            kind = name
        elif name == "validations":
            constraints.add(f"cel-rules={len(schema[key])}")
        else:
            constraints.add(f"{name}={json.dumps(schema[key], separators=(',', ':'))}")
    return kind, constraints


def fields(schema: Schema, path: str = "", required: bool = False) -> Iterator[tuple[str, tuple[str, set[str]]]]:
    yield path.removeprefix("."), describe(schema, required)
    for name, child in schema.get("properties", {}).items():
        yield from fields(child, f"{path}.{name}", name in schema.get("required", []))
    for key, suffix in (("items", "[]"), ("additionalProperties", "{}")):
        if key in schema:
            yield from fields(schema[key], path + suffix)


def main(table: str, *crds: str) -> int:
    have = {}
    for name in crds:
        spec = yaml.safe_load(Path(name).read_text())["spec"]
        for version in spec["versions"]:
            for path, field in fields(version["schema"]["openAPIV3Schema"]):
                have[spec["names"]["kind"], version["name"], path] = field

    rows = list(csv.DictReader(Path(table).read_text().splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE))
    wrong = 0
    for row in rows:
        key = row["kind"], row["version"], row["path"]
        want = row["type"], set(row["constraints"].split())
        if row["path"].endswith(MAY_BE_OPTIONAL):
            want[1].discard("required")
        if have.get(key) != want:
            wrong += 1
            print(*key, "is", have.get(key, "missing"), "but should be", want)
    print(f"{len(rows)} API fields, {wrong} wrong")
    return 1 if wrong or not rows else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
