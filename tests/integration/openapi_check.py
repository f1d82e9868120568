"""Checks the API's replies against the OpenAPI document that the build has joined."""

import json
import re
from functools import cache
from pathlib import Path
from shutil import which

from jsonschema import Draft202012Validator

PREFIX = "/api/v1"
RFC_3339 = r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$"


def tighten(schema):
    """The document leaves room for later fields. Today's replies may have none that it does not describe."""
    if schema.get("format") == "date-time":
        schema["pattern"] = RFC_3339
    if "properties" in schema and "required" in schema:
        schema.setdefault("additionalProperties", False)
    return schema


@cache
def document():
    path = Path(which("muster")).resolve().parents[1] / "share/muster/openapi.json"
    return json.loads(path.read_text(), object_hook=tighten)


def find_operation(method, path):
    """Of two templates that fit, the one with fewer parameters counts."""
    paths = document()["paths"]
    for template in sorted(paths, key=lambda template: template.count("{")):
        if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", template), path) and method in paths[template]:
            return paths[template][method]
    return None


def check_value(value, schema, what):
    validator = Draft202012Validator({**schema, "components": document()["components"]})
    faults = [f"at {list(fault.absolute_path)}: {fault.message}" for fault in validator.iter_errors(value)]
    assert not faults, f"{what} breaks the OpenAPI document: {faults}"


def check_schema(value, name):
    check_value(value, {"$ref": f"#/components/schemas/{name}"}, name)


def check_reply(method, target, status, content_type, body):
    """`target` may have a query. Anything outside the API passes."""
    path, what = target.partition("?")[0], f"{status} to {method} {target}"
    if not path.startswith(f"{PREFIX}/") or method == "HEAD":
        return
    operation = find_operation(method.lower(), path.removeprefix(PREFIX))
    responses = operation["responses"] if operation else {}
    if str(status) not in responses:
        assert status >= 400, f"the OpenAPI document has no {what}"
        check_schema(json.loads(body), "Error")
        return
    content = responses[str(status)].get("content")
    if content is None:
        assert not body, f"{what} should be empty"
        return
    kind = (content_type or "").partition(";")[0]
    assert {kind, kind.partition("/")[0] + "/*", "*/*"} & content.keys(), f"{what} should not be {kind}"
    if kind == "application/json" and kind in content:
        check_value(json.loads(body), content[kind]["schema"], what)
