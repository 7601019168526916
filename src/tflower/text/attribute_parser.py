"""Types, attributes and locations, where xDSL's parser is wrong or slow for `tf-opt`'s text."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import cast

from xdsl.context import Context
from xdsl.dialects.builtin import (
    BytesAttr,
    DenseArrayBase,
    FloatAttr,
    IntegerAttr,
    LocationAttr,
    StringAttr,
    SymbolRefAttr,
    f64,
    i64,
)
from xdsl.ir import Attribute, TypeAttribute
from xdsl.utils.mlir_lexer import MLIRTokenKind as Token

from tflower.dialect import ir
from tflower.dialect.attributes import VerbatimAttr
from tflower.dialect.literals import quote, unquote_text
from tflower.dialect.locations import Source, WrittenLoc
from tflower.dialect.scalars import codec, optional_codec
from tflower.dialect.types import (
    DialectType,
    Spec,
    element_type,
    has_encoding,
    is_tensor,
    spec_of_type,
)
from tflower.text.constants import (
    NUMBER,
    SPACE,
    STRING,
    DenseLiteral,
    LiteralError,
    build_dense,
    pack_literal,
    scan_dense,
)

MAX_NESTING = 1000
MAX_RANK = 254

TENSOR_TYPE = r"tensor<[^<>\n]*+(?:<[^<>\n]*+(?:<[^<>\n]*+>[^<>\n]*+)*+>[^<>\n]*+)*+>"
_TENSOR_TYPE = re.compile(TENSOR_TYPE)
_PLAIN_TYPE = re.compile(
    r"tensor<(\*x|(?:(?:[1-9][0-9]{0,17}|\?)x){0,16})"
    r"(?:(f16|f32|f64|bf16|i1|i32|i64)|!tf_type\.(resource|variant)(?:<(tensor<[^<]*>)>)?)>"
)
_NUMBER = re.compile(NUMBER, re.ASCII)
_EXOTIC_NUMBER = re.compile(r"tf32|f80|f128|complex<(?:[su]?i\d+|tf32|f80|f128)>")
_FLOAT_ARRAY = re.compile(rf"array{SPACE}<{SPACE}(f16|bf16|f32|f64){SPACE}:")
_OPENING = re.compile(rf"\w+{SPACE}<")
_VERBATIM = re.compile(rf'(?:sparse|#tf_type)<(?:{STRING}|[^<>"]++)*+>')
_RESOURCE = re.compile(rf"dense_resource{SPACE}<{SPACE}([\w$.]++|{STRING}){SPACE}>")
_METADATA = re.compile(rf'\{{-#{SPACE}(?:\w+_resources(?:{STRING}|[^"#]++)*+)?#-\}}')
_BLOB = re.compile(rf'([\w$.]++|{STRING})\s*+:\s*+"0x\w{{8}}(\w*+)"')  # after the alignment
_LOCATION_ALIAS = re.compile(rf"{STRING}|//.*|(#[\w$.-]++){SPACE}={SPACE}(?=loc\b)")
_LINE_AND_COLUMN = re.compile(r":\s*\d+(?:\s*:\s*\d+(?:\s+to\s+\d*\s*:\s*\d+)?)?")


def _plain_spec(text: str) -> Spec | None:
    match = _PLAIN_TYPE.fullmatch(text)
    if match is None:
        return None
    dims, number, handle, inner = match.groups()
    held = _plain_spec(inner) if inner else None
    if inner and held is None:
        return None
    shape = tuple(None if dim == "?" else int(dim) for dim in dims.split("x")[:-1] if dim != "*")
    return Spec(number or handle, None if dims == "*x" else shape, (held,) if held else ())


def _is_exotic_number(type_: Attribute) -> bool:
    """Whether the elements are numbers that MLIR has, and TensorFlow does not."""
    return _EXOTIC_NUMBER.fullmatch(spec_of_type(type_).dtype) is not None


class AttributeParser(ir.SeekingParser):
    def __init__(self, context: Context, source: Source) -> None:
        self.source = source
        self.text = source.text
        self.tensor_types: dict[str, TypeAttribute] = {}
        self._depth = 0
        super().__init__(context, source.text, source.name)

    @contextmanager
    def nested(self) -> Iterator[None]:
        if self._depth >= MAX_NESTING:
            self.raise_error(f"nested more than {MAX_NESTING} deep, which is the limit")
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1

    def known_type(self, text: str) -> TypeAttribute | None:
        """A tensor type that has been parsed before, or that is too plain to need parsing."""
        known = self.tensor_types.get(text)
        if known is None and (spec := _plain_spec(text)) is not None:
            known = self.tensor_types[text] = spec.type
        return known

    def parse_optional_type(self) -> TypeAttribute | None:
        start = self.pos
        written = _TENSOR_TYPE.match(self.text, start)
        if written and (known := self.known_type(written[0])) is not None:
            self.seek(written.end())
            return known
        with self.nested():
            parsed = super().parse_optional_type()
        if parsed is None or not is_tensor(parsed):
            return parsed
        spec = spec_of_type(parsed)
        if (spec.rank or 0) > MAX_RANK or any((d or 0) >= 1 << 63 for d in spec.shape or ()):
            self.raise_error(f"a tensor has at most {MAX_RANK} dimensions, each below 2^63", start)
        element = parsed.element_type  # type: ignore[attr-defined]
        if is_tensor(element):
            self.raise_error("the elements of a tensor cannot be tensors", start)
        is_known = isinstance(element, DialectType) or optional_codec(spec.dtype)
        if is_known and not has_encoding(parsed):
            parsed = spec.type
        if written and not self.text[written.end() : self.pos].strip():
            self.tensor_types[written[0]] = parsed
        return parsed

    def parse_optional_str_literal(self) -> str | None:
        if self.token_kind not in (Token.STRING_LIT, Token.BYTES_LIT):
            return None
        start, literal = self.pos, self.token_text
        self.seek(start + len(literal))
        try:
            return unquote_text(literal)
        except ValueError:
            self.raise_error("unknown escape in string literal", start)

    def parse_optional_symbol_name(self) -> StringAttr | None:
        if self.token_kind is Token.AT_IDENT and self.token_text.startswith('@"'):
            self.seek(self.pos + 1)
            return StringAttr(self.parse_str_literal())
        return super().parse_optional_symbol_name()

    def parse_optional_attribute(self) -> Attribute | None:
        start = self.pos
        try:
            with self.nested():
                special = self._parse_special_attribute()
                return super().parse_optional_attribute() if special is None else special
        except LiteralError as error:
            self.raise_error(str(error), start if error.offset is None else error.offset)

    def _parse_special_attribute(self) -> Attribute | None:
        text, start = self.text, self.pos
        if (string := self.parse_optional_str_literal()) is not None:
            type_ = self._parse_optional_colon_type()
            return StringAttr(string) if type_ is None else VerbatimAttr((quote(string), type_))
        if (symbol := self.parse_optional_symbol_name()) is not None:
            nested = []
            while text.startswith("::@", self.pos):
                self.seek(self.pos + 2)
                nested.append(self.parse_symbol_name())
            return SymbolRefAttr(symbol, nested)
        if number := _NUMBER.match(text, start):
            self.seek(number.end())
            return self._parse_number(number[0])
        if self.token_text == "dense" and (opening := _OPENING.match(text, start)):
            return self._parse_dense(start, opening.end())
        if self.token_text == "dense_resource" and (named := _RESOURCE.match(text, start)):
            self.seek(named.end())
            return self._parse_dense_resource(named[1])
        if self.token_text == "array" and (opening := _FLOAT_ARRAY.match(text, start)):
            self.seek(opening.end())
            return self._parse_float_array(opening[1])
        if verbatim := _VERBATIM.match(text, start):
            self.seek(verbatim.end())
            return VerbatimAttr((verbatim[0], self._parse_optional_colon_type()))
        return None

    def _parse_optional_colon_type(self) -> Attribute | None:
        return self.parse_type() if self.parse_optional_punctuation(":") else None

    def _parse_number(self, literal: str) -> Attribute:
        type_ = self._parse_optional_colon_type() or (f64 if "." in literal else i64)
        scalar = None if is_tensor(type_) else optional_codec(spec_of_type(type_).dtype)
        if scalar is None:
            if not is_tensor(type_) and _is_exotic_number(type_):
                return VerbatimAttr((literal, type_))
            raise LiteralError(f"a number cannot have type {type_}")
        value = scalar.unpack(pack_literal(literal, scalar))
        if scalar.kind == "float":
            return FloatAttr(value, type_)  # type: ignore[call-overload, no-any-return]
        return IntegerAttr(int(value), type_, truncate_bits=True)  # type: ignore[call-overload, no-any-return]

    def _parse_float_array(self, dtype: str) -> Attribute:
        """xDSL's own refuses hex, in which infinity and NaN are written."""

        def element() -> bytes:
            number = _NUMBER.match(self.text, self.pos)
            if number is None:
                self.raise_error("expected a number")
            self.seek(number.end())
            return pack_literal(number[0], codec(dtype))

        data = b"".join(self.parse_comma_separated_list(self.Delimiter.NONE, element))
        self.parse_punctuation(">")
        return DenseArrayBase(element_type(dtype), BytesAttr(data))  # type: ignore[type-var]

    def _parse_dense(self, start: int, body: int) -> Attribute:
        literal = scan_dense(self.text, body)
        self.seek(literal.end)
        self.parse_punctuation(":", " and the type of the constant")
        type_ = self.parse_type()
        if not is_tensor(type_) or has_encoding(type_) or _is_exotic_number(type_):
            return VerbatimAttr((self.text[start : literal.end], type_))
        return build_dense(literal, spec_of_type(type_))

    @cached_property
    def _blobs(self) -> dict[str, tuple[int, int]]:
        """Where the hex digits of each resource stand, in the metadata that ends a file."""
        start = self.text.rfind("{-#")
        found = _BLOB.finditer(self.text, start) if start >= 0 else ()
        return {blob[1]: blob.span(2) for blob in found}

    def _parse_dense_resource(self, name: str) -> Attribute:
        """An ordinary constant, since xDSL would keep the data for good, and never print it."""
        self.parse_punctuation(":", " and the type of the constant")
        type_ = self.parse_type()
        if name not in self._blobs:
            return VerbatimAttr((f"dense_resource<{name}>", type_))
        if not is_tensor(type_):
            raise LiteralError("expected a resource to have a tensor type")
        start, end = self._blobs[name]
        literal = DenseLiteral([f'"0x{self.text[start:end]}"'], None, end)
        return build_dense(literal, spec_of_type(type_))

    def skip_file_metadata(self) -> None:
        metadata = _METADATA.match(self.text, self.pos)
        if metadata is None:
            self.raise_error("expected the resources of the file, and then '#-}'")
        self.seek(metadata.end())

    def parse_ranked_shape(self) -> tuple[list[int], Attribute]:
        """xDSL's own allows no space after the last `x`."""
        dims = []
        while self.token_kind in (Token.INTEGER_LIT, Token.QUESTION):
            dims.append(self.parse_shape_dimension())
            self.parse_shape_delimiter()
        return dims, self.parse_type()

    def parse_optional_location(self) -> LocationAttr | None:
        if self.token_kind is not Token.BARE_IDENT or not self.parse_optional_keyword("loc"):
            return None
        with self.in_parens():
            return cast("LocationAttr", self._parse_inner_location())

    def _parse_inner_location(self) -> WrittenLoc:
        with self.nested():
            if self.token_kind is Token.HASH_IDENT:
                return self._parse_location_alias()
            if (name := self.parse_optional_str_literal()) is not None:
                return self._parse_named_location(name)
            if self.parse_optional_keyword("unknown"):
                return WrittenLoc.of("unknown")
            if self.parse_optional_keyword("callsite"):
                with self.in_parens():
                    callee = self._parse_inner_location()
                    self.parse_keyword("at")
                    return WrittenLoc.call_site(callee, self._parse_inner_location())
            self.parse_keyword("fused", " or another kind of location")
            metadata = None
            if self.parse_optional_punctuation("<"):
                metadata = self.parse_attribute()
                self.parse_punctuation(">")
            parts = self.parse_comma_separated_list(
                self.Delimiter.SQUARE, self._parse_inner_location
            )
            return WrittenLoc.fused(parts, metadata)

    def _parse_named_location(self, name: str) -> WrittenLoc:
        if position := _LINE_AND_COLUMN.match(self.text, self.pos):
            self.seek(position.end())
            return WrittenLoc.of(
                quote(name) + " to ".join("".join(position[0].split()).split("to"))
            )
        child = None
        if self.parse_optional_punctuation("("):
            child = self._parse_inner_location()
            self.parse_punctuation(")")
        return WrittenLoc.named(name, child)

    @cached_property
    def _location_alias_offsets(self) -> dict[str, int]:
        return {found[1]: found.end() for found in _LOCATION_ALIAS.finditer(self.text) if found[1]}

    def _parse_location_alias(self) -> WrittenLoc:
        start, name = self.pos, self.token_text
        if name not in self.attribute_aliases and name in self._location_alias_offsets:
            # MLIR prints these at the end of the file, after their uses.
            offset = self._location_alias_offsets.pop(name)  # so that it cannot refer to itself
            try:
                self.seek(offset)
                self.attribute_aliases[name] = self.parse_attribute()
            finally:
                self._location_alias_offsets[name] = offset
        location = self.attribute_aliases.get(name)
        if not isinstance(location, WrittenLoc):
            self.raise_error(f"'{name}' is not defined as a location", start)
        self.seek(start + len(name))
        return location
