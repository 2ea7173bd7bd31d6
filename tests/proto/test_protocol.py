import shutil
from dataclasses import fields

import pytest
from google.protobuf.descriptor import FieldDescriptor

from gensearch_core.solution import Answer, Provenance
from gensearch_core.spec import SETTINGS
from gensearch_proto.v1 import gensearch_pb2 as pb
from proto import compatibility, generate


def test_the_stubs_were_generated_from_these_proto_files():
    assert generate.changed_files() == [], "run `make proto`"


@pytest.mark.parametrize("name", ["jobs.proto", "gensearch_pb2.py"])
def test_an_edit_to_a_proto_file_or_a_stub_is_noticed(tmp_path, name):
    folder = shutil.copytree(generate.FOLDER, tmp_path / "v1")
    (folder / name).write_text((folder / name).read_text() + "\n")
    assert generate.changed_files(folder) == [name]


def test_the_settings_message_has_exactly_the_specs_fields():
    types = {str: FieldDescriptor.TYPE_STRING, int: FieldDescriptor.TYPE_INT32, float: FieldDescriptor.TYPE_DOUBLE}
    declared = {field.name: (field.type, field.has_presence) for field in pb.Settings.DESCRIPTOR.fields}
    single = {name: (types[field.type], True) for name, field in SETTINGS.items() if field.default != ()}
    assert declared.keys() == SETTINGS.keys() and declared.items() >= single.items()


@pytest.mark.parametrize(("value", "message"), [(Answer, pb.Solution), (Provenance, pb.Provenance)])
def test_every_field_of_a_result_has_a_place(value, message):
    assert {field.name for field in fields(value)} <= set(message.DESCRIPTOR.fields_by_name)


def test_no_released_client_would_break():
    assert compatibility.broken(compatibility.released(), compatibility.present()) == []


@pytest.mark.parametrize(
    ("change", "broken"),
    [
        (lambda file: file.message_type[0].field.add(name="new", number=99), []),
        (lambda file: file.message_type[0].field.pop(0), ["SolveRequest.stimulus"]),
        (lambda file: setattr(file.message_type[0].field[0], "number", 99), ["SolveRequest.stimulus"]),
        (lambda file: setattr(file.message_type[0].field[0], "name", "other"), ["SolveRequest.stimulus"]),
        (lambda file: setattr(file.message_type[0].field[0], "type_name", ".Other"), ["SolveRequest.stimulus"]),
        (lambda file: file.message_type[1].field[0].ClearField("oneof_index"), ["SolveResponse.generation"]),
        (lambda file: setattr(file.service[0].method[0], "server_streaming", False), ["GenSearch.Solve"]),
    ],
)
def test_a_breaking_change_is_named_and_an_addition_is_not(change, broken):
    changed = compatibility.present()
    change(changed.file[0])
    assert compatibility.broken(compatibility.present(), changed) == [f"gensearch.v1.{name}" for name in broken]


def test_a_field_may_become_optional_but_not_the_reverse():
    without = compatibility.present()
    (overlap,) = (message for message in without.file[0].message_type if message.name == "Overlap")
    overlap.field[0].ClearField("oneof_index")
    overlap.field[0].ClearField("proto3_optional")
    assert compatibility.broken(without, compatibility.present()) == []
    assert compatibility.broken(compatibility.present(), without) == ["gensearch.v1.Overlap.iou_dots being optional"]
