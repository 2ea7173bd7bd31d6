"""The OpenAPI description, from the routes and the messages' own definitions."""

from collections.abc import Iterator, Sequence
from typing import Any

from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import Message

from gensearch_core import __version__
from gensearch_proto.v1 import gensearch_pb2 as pb
from gensearch_server.http.bodies import SEARCH_FIELDS
from gensearch_server.http.json_messages import is_list
from gensearch_server.http.routes import Route

Schema = dict[str, Any]
_NUMBER = {"type": "number"}
_TEXT = {"type": "string"}
_POINTS = {"type": "array", "items": {"type": "array", "items": _NUMBER}}
_SCALARS: dict[int, Schema] = {
    FieldDescriptor.CPPTYPE_BOOL: {"type": "boolean"},
    FieldDescriptor.CPPTYPE_DOUBLE: _NUMBER,
    FieldDescriptor.CPPTYPE_FLOAT: _NUMBER,
    FieldDescriptor.CPPTYPE_INT32: {"type": "integer"},
    FieldDescriptor.CPPTYPE_UINT32: {"type": "integer", "minimum": 0},
    FieldDescriptor.CPPTYPE_INT64: {"type": ["string", "integer"], "format": "int64"},  # replies have it as text
    FieldDescriptor.CPPTYPE_UINT64: {"type": ["string", "integer"], "format": "int64"},
    FieldDescriptor.CPPTYPE_STRING: _TEXT,
}
# The replies that are not messages of the protocol.
_OTHER_REPLIES = {
    "Error": {"error": _TEXT, "code": _TEXT},
    "Trace": {
        "name": _TEXT,
        "level": {"type": "integer"},
        "dots": _POINTS,
        "verdict": _TEXT,
        "chances": {"type": "array", "items": _NUMBER},
        "outline": {"type": "array", "items": _POINTS},
    },
}


def describe(routes: Sequence[Route]) -> Schema:
    """The whole description, as it is served at /openapi.json."""
    schemas = {name: {"type": "object", "properties": fields} for name, fields in _OTHER_REPLIES.items()}
    paths: dict[str, Schema] = {}
    for route in routes:
        paths.setdefault(route.path, {})[route.verb.lower()] = _operation(route, schemas)
    about = "Solve constellation images. The messages are those of gensearch.v1, whose .proto files explain each field."
    return {
        "openapi": "3.1.0",
        "info": {"title": "GenSearch", "version": __version__, "description": about},
        "paths": paths,
        "security": [{}, {"token": []}],
        "components": {"schemas": schemas, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }


def _operation(route: Route, schemas: Schema) -> Schema:
    """Describe one route, and add the messages that it uses to `schemas`."""
    reply = _message(route.reply.DESCRIPTOR, schemas) if issubclass(route.reply, Message) else _named("Trace")
    content = {"text/event-stream": {"schema": _TEXT}} if route.as_event else {"application/json": {"schema": reply}}
    refused = {"description": "A refusal", "content": {"application/json": {"schema": _named("Error")}}}
    operation = {
        "operationId": f"{route.name}Events" if route.as_event else route.name,
        "summary": route.summary,
        "parameters": list(_parameters(route, schemas)),
        "responses": {"200": {"description": route.summary, "content": content}, "default": refused},
    }
    if _has_body(route):
        body: Schema = {"application/json": {"schema": _message(route.request.DESCRIPTOR, schemas)}}
        if route.request is pb.SolveRequest:
            body["image/*"] = {}
        operation["requestBody"] = {"content": body}
    return operation


def _has_body(route: Route) -> bool:
    return route.verb == "POST" and "{id}" not in route.path


def _parameters(route: Route, schemas: Schema) -> Iterator[Schema]:
    """The fields of the request that are given in the address."""
    fields: list[Any] = [] if _has_body(route) else list(route.request.DESCRIPTOR.fields)
    if route.request is pb.SolveRequest:
        fields = [pb.Search.DESCRIPTOR.fields_by_name[name] for name in SEARCH_FIELDS]
    for field in fields:
        place = {"in": "path", "required": True} if field.name == "id" else {"in": "query"}
        if field.name != "packed":
            yield {"name": field.name, **place, "schema": _field(field, schemas)}


def _named(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def _message(message: Descriptor | Any, schemas: Schema) -> Schema:
    if message.name not in schemas:
        fields = {field.name: _field(field, schemas) for field in message.fields}
        schemas[message.name] = {"type": "object", "properties": fields, "additionalProperties": False}
    return _named(message.name)


def _field(field: FieldDescriptor | Any, schemas: Schema) -> Schema:
    if field.message_type and field.message_type.GetOptions().map_entry:
        return {"type": "object", "additionalProperties": _field(field.message_type.fields_by_name["value"], schemas)}
    if field.message_type:
        one = _message(field.message_type, schemas)
    elif field.enum_type:
        one = {"enum": list(field.enum_type.values_by_name)}
    elif field.type == FieldDescriptor.TYPE_BYTES:
        one = _TEXT | {"contentEncoding": "base64"}
    else:
        one = _SCALARS[field.cpp_type]
    return {"type": "array", "items": one} if is_list(field) else one
