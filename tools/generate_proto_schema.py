"""Write `importers/proto_schema.jsonl` from the installed TensorFlow.

    python tools/generate_proto_schema.py

Each line is a file descriptor that holds only the names, numbers and types of fields.
"""

import json
from pathlib import Path

from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.json_format import MessageToDict
from tensorflow.core.protobuf import saved_model_pb2, tensor_bundle_pb2, trackable_object_graph_pb2

SCHEMA = Path(__file__).resolve().parents[1] / "src/tflower/importers/proto_schema.jsonl"
ROOTS = (saved_model_pb2, tensor_bundle_pb2, trackable_object_graph_pb2)
KEPT = {
    *["name", "package", "dependency", "syntax", "edition", "message_type", "nested_type"],
    *["field", "number", "label", "type", "type_name", "oneof_decl", "oneof_index"],
    *["proto3_optional", "enum_type", "value", "options", "map_entry", "packed", "allow_alias"],
}


def facts(value):
    if isinstance(value, list):
        return [facts(item) for item in value]
    if isinstance(value, dict):
        kept = {key: facts(item) for key, item in value.items() if key in KEPT}
        return {key: item for key, item in kept.items() if item != {}}
    return value


def add_after_dependencies(file, rows):
    if file.name in rows:
        return
    for dependency in file.dependencies:
        add_after_dependencies(dependency, rows)
    proto = FileDescriptorProto.FromString(file.serialized_pb)
    fields = MessageToDict(proto, preserving_proto_field_name=True, use_integers_for_enums=True)
    rows[file.name] = facts(fields)


def schema():
    rows = {}
    for module in ROOTS:
        add_after_dependencies(module.DESCRIPTOR, rows)
    return "".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows.values())


if __name__ == "__main__":
    SCHEMA.write_text(schema(), encoding="utf-8")
