import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest
from google.protobuf.descriptor import FieldDescriptor

from gensearch_core.solution import Answer, Provenance
from gensearch_core.spec import SETTINGS
from gensearch_proto.v1 import gensearch_pb2 as pb


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="the pinned generator has wheels up to Python 3.11")
def test_the_stubs_match_the_proto_file():
    subprocess.run([sys.executable, Path(__file__).parents[2] / "proto" / "generate.py", "--check"], check=True)


def test_the_settings_message_has_exactly_the_specs_fields():
    types = {str: FieldDescriptor.TYPE_STRING, int: FieldDescriptor.TYPE_INT32, float: FieldDescriptor.TYPE_DOUBLE}
    declared = {field.name: (field.type, field.has_presence) for field in pb.Settings.DESCRIPTOR.fields}
    assert declared == {name: (types[field.type], True) for name, field in SETTINGS.items()}


@pytest.mark.parametrize(("value", "message"), [(Answer, pb.Solution), (Provenance, pb.Provenance)])
def test_every_field_of_a_result_has_a_place(value, message):
    assert {field.name for field in fields(value)} <= set(message.DESCRIPTOR.fields_by_name)
