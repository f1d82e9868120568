#!/usr/bin/python3
"""Joins the files of src/web/openapi into the OpenAPI document that is served: join_openapi.py OUTPUT

Each file has `paths` and `components` as OpenAPI 3.1 does, and may use these short forms:

    string, Job         a type, or one of components/schemas; with a `?` after it, that or null
    [SCHEMA]            an array
    properties: {...}   an object; without `required`, every property is required
    query: {NAME: ...}  an operation's optional query parameters
    body: SCHEMA        its JSON body
    200: SCHEMA         a JSON response; `204: null` has no content, and one with `description` is left as it is

Parameters in a path are strings unless they are declared, and every operation may answer with an Error.
"""

import json
import re
import sys
from http import HTTPStatus
from pathlib import Path
from typing import Any

import yaml  # type: ignore[import]

SOURCES = Path(__file__).resolve().parents[2] / "src/web/openapi"
TYPES = ("string", "integer", "number", "boolean", "object")
Tree = dict[str, Any]


def named_schema(word: str) -> Tree:
    name = word.removesuffix("?")
    if name in TYPES:
        return {"type": name if name == word else [name, "null"]}
    reference: Tree = {"$ref": f"#/components/schemas/{name}"}
    return reference if name == word else {"oneOf": [reference, {"type": "null"}]}


def schema(short: Any) -> Any:
    if isinstance(short, bool):
        return short
    if isinstance(short, str):
        return named_schema(short)
    if isinstance(short, list):
        (items,) = short
        return {"type": "array", "items": schema(items)}
    full = dict(short)
    if "properties" in full:
        properties = {name: schema(value) for name, value in full["properties"].items()}
        full = {"type": "object", "required": list(properties), **full, "properties": properties}
    for key in full.keys() & {"items", "additionalProperties"}:
        full[key] = schema(full[key])
    for key in full.keys() & {"oneOf", "anyOf", "allOf"}:
        full[key] = [schema(choice) for choice in full[key]]
    return full


def as_json(short: Any) -> Tree:
    return {"content": {"application/json": {"schema": schema(short)}}}


def response(status: int, short: Any) -> Tree:
    if isinstance(short, dict) and "description" in short:
        return short
    return {"description": HTTPStatus(status).phrase, **({} if short is None else as_json(short))}


def complete_operation(operation: Tree) -> None:
    for name, short in operation.pop("query", {}).items():
        operation.setdefault("parameters", []).append({"name": name, "in": "query", "schema": schema(short)})
    if "body" in operation:
        operation["requestBody"] = {"required": True, **as_json(operation.pop("body"))}
    responses = {str(status): response(int(status), short) for status, short in operation["responses"].items()}
    operation["responses"] = {**responses, "default": {"description": "Why it failed.", **as_json("Error")}}


def complete_path(path: str, item: Tree, shared: Tree) -> None:
    parameters = item.pop("parameters", [])
    for operation in item.values():
        complete_operation(operation)
    declared = {shared[one["$ref"].rpartition("/")[2]]["name"] if "$ref" in one else one["name"] for one in parameters}
    for name in re.findall(r"\{(\w+)\}", path):
        if name not in declared:
            parameters.append({"name": name, "in": "path", "required": True, "schema": {"type": "string"}})
    if parameters:
        item["parameters"] = parameters


def add_new(whole: Tree, part: Tree, source: Path) -> None:
    if repeated := whole.keys() & part.keys():
        sys.exit(f"{source}: another file also has {', '.join(sorted(repeated))}")
    whole.update(part)


def joined() -> Tree:
    frame = SOURCES / "common.yaml"
    document: Tree = yaml.safe_load(frame.read_text())
    components = document["components"]
    for source in sorted(set(SOURCES.glob("*.yaml")) - {frame}):
        part = yaml.safe_load(source.read_text())
        add_new(document["paths"], part["paths"], source)
        for kind, entries in part.get("components", {}).items():
            add_new(components.setdefault(kind, {}), entries, source)
    components["schemas"] = {name: schema(short) for name, short in components["schemas"].items()}
    for path, item in document["paths"].items():
        complete_path(path, item, components["parameters"])
    for kind, name in re.findall(r'"#/components/(\w+)/([^"]*)"', json.dumps(document)):
        if name not in components[kind]:
            sys.exit(f"{SOURCES}: components/{kind} has no {name!r}")
    return document


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(json.dumps(joined(), indent=1) + "\n")
