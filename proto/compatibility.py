"""Fail if the protocol would break a released client. At a release, run `python proto/compatibility.py --release`.

released.json describes the last release. Adding to it is free. Names count as well as numbers, since JSON clients such
as grpcurl go by name.
"""

import argparse
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from google.protobuf import json_format
from google.protobuf.descriptor_pb2 import DescriptorProto, EnumDescriptorProto, FileDescriptorSet

from gensearch_proto.v1 import gensearch_pb2, jobs_pb2

RELEASED = Path(__file__).with_name("released.json")


def present() -> FileDescriptorSet:
    """The protocol as it is now."""
    files = FileDescriptorSet()
    for module in (gensearch_pb2, jobs_pb2):
        module.DESCRIPTOR.CopyToProto(files.file.add())
    return files


def released() -> FileDescriptorSet:
    """The protocol as it was at the last release."""
    return json_format.Parse(RELEASED.read_text(), FileDescriptorSet())


def broken(before: FileDescriptorSet, after: FileDescriptorSet) -> list[str]:
    """The names of the fields, values and calls that have gone or changed."""
    now = dict(_promises(after))
    return [name for name, promise in _promises(before) if now.get(name) != promise]


def _promises(files: FileDescriptorSet) -> Iterator[tuple[str, object]]:
    """The full name of each field, enum value and call, with what a client relies on in it."""
    for file in files.file:
        yield from _promises_of_types(file.package, file.message_type, file.enum_type)
        for service in file.service:
            for call in service.method:
                shape = call.input_type, call.output_type, call.client_streaming, call.server_streaming
                yield f"{file.package}.{service.name}.{call.name}", shape


def _promises_of_types(
    scope: str, messages: Iterable[DescriptorProto], enums: Iterable[EnumDescriptorProto]
) -> Iterator[tuple[str, object]]:
    for enum in enums:
        yield from ((f"{scope}.{enum.name}.{value.name}", value.number) for value in enum.value)
    for message in messages:
        name = f"{scope}.{message.name}"
        yield from _promises_of_types(name, message.nested_type, message.enum_type)
        for field in message.field:
            # `optional` is described as a oneof of its own. A field may gain it, since its bytes stay the same.
            is_in_oneof = field.HasField("oneof_index") and not field.proto3_optional
            oneof = message.oneof_decl[field.oneof_index].name if is_in_oneof else None
            if field.proto3_optional:
                yield f"{name}.{field.name} being optional", True
            yield f"{name}.{field.name}", (field.number, field.type, field.type_name, field.label, oneof)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", action="store_true", help="record the present protocol as the released one")
    if parser.parse_args().release:
        RELEASED.write_text(json_format.MessageToJson(present(), indent=1, sort_keys=True) + "\n")
    else:
        names = broken(released(), present())
        if names:
            sys.exit(f"Released clients would break on: {', '.join(names)}")
