"""Fills a protobuf message from JSON, with limits before work and errors in plain words.

Protobuf's ParseDict still converts plain values. On a whole request it has no limits, takes tens of microseconds for
each dot, accepts a list or a text in place of an object, and reports slips in the words of Python's errors.
"""

import json
import re
from collections.abc import Mapping
from typing import Any

from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.json_format import ParseDict, ParseError
from google.protobuf.message import Message

from gensearch_core.errors import InputError
from gensearch_core.limits import MAX_DOTS, MAX_POPULATION, MAX_SET_SIZE, MAX_START_NUMBERS
from gensearch_proto.v1 import gensearch_pb2 as pb
from gensearch_server import limits
from gensearch_server.rpc.intake import check_length

# The most entries of a list, by its field's name. The services check the exact limits, once the message is built.
_LONGEST_LISTS = {
    "items": MAX_SET_SIZE,
    "polylines": limits.MAX_STROKE_POINTS,
    "start": MAX_POPULATION,
    "genes": MAX_START_NUMBERS,
}
_LONGEST_OTHER_LIST = 10_000
_BASE64 = re.compile(r"[\w\s+/=-]*", re.ASCII)  # ParseDict would skip any other character
_SHOWN_CHARACTERS = 100  # of an unknown field's name


def merge_json(body: bytes, message: Message) -> None:
    """Fill a message from the text of a JSON object.

    Raises:
        InputError: It is too large, is not JSON, or does not fit the message.
    """
    # Counting characters takes milliseconds, whereas parsing builds an object for every value.
    if body.count(b"{") + body.count(b"[") > limits.MAX_JSON_CONTAINERS:
        raise InputError(f"request: has too many objects and lists; the limit is {limits.MAX_JSON_CONTAINERS:,}")
    if body.count(b",") > limits.MAX_JSON_VALUES:
        raise InputError(f"request: has too many values; the limit is {limits.MAX_JSON_VALUES:,}")
    try:
        fields = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise InputError(f"request: is not valid JSON: {error}") from None
    if not isinstance(fields, dict):
        raise InputError("request: must be a JSON object")
    merge_fields(fields, message)


def merge_fields(fields: Mapping[str, Any], message: Message, place: str = "") -> None:
    """Fill a message from parsed JSON. A list replaces any that the message had.

    Args:
        fields: The values, by their fields' names in snake case or camel case.
        message: It is changed in place.
        place: The path from the request to this message, such as "search.settings.", for errors.

    Raises:
        InputError: A field is unknown, or its value is of the wrong kind.
    """
    plain_values = {}
    chosen: dict[str, str] = {}  # the field that was given of each oneof
    for name, given in fields.items():
        field = _field_named(message.DESCRIPTOR, name, place)
        if given is None:
            continue
        path = place + name
        if field.containing_oneof and chosen.setdefault(field.containing_oneof.name, name) != name:
            raise InputError(f"request: {path} cannot be given with {chosen[field.containing_oneof.name]}")

        if is_list(field):
            _check_list(field, given, path)
        else:
            _check_value(field, given, path)
        if field.message_type:
            _merge_objects(given, message, field, path)
        else:
            plain_values[name] = given

    if plain_values:
        try:
            ParseDict(plain_values, message)
        except (ParseError, OverflowError) as error:
            cause = str(error).splitlines()[0].rpartition("Failed to parse ")[2].rstrip(".")
            raise InputError(f"request: {place}{cause.replace('gensearch.v1.', '')}") from None


def is_list(field: FieldDescriptor | Any) -> bool:
    """Whether a field is repeated. Newer versions of protobuf lack `label`, and older ones `is_repeated`."""
    return not field.has_presence and field.default_value == []


def _field_named(message: Descriptor | Any, name: str, place: str) -> Any:
    field = None
    if name.isascii():  # protobuf raises an error of its own for a lone surrogate
        field = message.fields_by_name.get(name) or message.fields_by_camelcase_name.get(name)
    if field is None:
        raise InputError(f"request: has no field named {json.dumps(place + name[:_SHOWN_CHARACTERS])}")
    return field


def _check_list(field: FieldDescriptor | Any, given: Any, path: str) -> None:
    if not isinstance(given, list):
        raise InputError(f"request: {path} must be a list")
    if _holds_points(field):  # each is checked as it is added
        if field.name == "points":
            check_length(path, given, limits.MAX_STROKE_POINTS, "points")
        elif not path.startswith("items."):  # an item of a job fails alone, later
            check_length(path, given, MAX_DOTS, "dots")
        return
    most = _LONGEST_LISTS.get(field.name, _LONGEST_OTHER_LIST)
    if len(given) > most:
        raise InputError(f"request: {path} has {len(given):,} entries; none may have more than {most:,}")
    for value in given:
        _check_value(field, value, f"each of {path}")


def _check_value(field: FieldDescriptor | Any, value: Any, subject: str) -> None:
    if field.message_type:
        if not isinstance(value, dict):
            names = ", ".join(field.message_type.fields_by_name)
            raise InputError(f"request: {subject} must be an object with the fields {names}")
    elif field.type == FieldDescriptor.TYPE_BYTES:
        if not (isinstance(value, str) and _BASE64.fullmatch(value)):
            raise InputError(f'request: {subject} must be text in base64, with no "data:" before it')
    elif isinstance(value, list | dict):
        raise InputError(f"request: {subject} must be a single value")


def _merge_objects(given: Any, message: Message, field: FieldDescriptor | Any, path: str) -> None:
    """Fill a field that holds a message, or a list of them."""
    if not is_list(field):
        part = getattr(message, field.name)
        part.SetInParent()  # or an empty object would count as absent
        merge_fields(given, part, f"{path}.")
        return
    message.ClearField(field.name)
    parts = getattr(message, field.name)
    holds_points = _holds_points(field)
    for value in given:
        if holds_points and _is_plain_point(value):
            parts.add(**value)
        else:
            _check_value(field, value, f"each of {path}")
            merge_fields(value, parts.add(), f"{path}.")


def _holds_points(field: FieldDescriptor | Any) -> bool:
    return field.message_type is pb.Point.DESCRIPTOR


def _is_plain_point(value: Any) -> bool:
    """Whether it can be added as it is. JSON may also give a number as text, which takes the general way."""
    if not isinstance(value, dict):
        return False
    return all(
        name in ("x", "y") and type(number) in (int, float) and abs(number) < 1e9 for name, number in value.items()
    )
