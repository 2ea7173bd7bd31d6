"""Puts encoded messages inside others without parsing them, which the protobuf library cannot do.

The layout is that of https://protobuf.dev/programming-guides/encoding. Joining two encoded messages merges them.
"""

_LENGTH_DELIMITED = 2  # the wire type of bytes, text, packed numbers and messages
_WIRE_TYPE_BITS = 3

# A varint holds seven bits in each byte, lowest first. The eighth bit says that another byte follows.
_BITS_PER_BYTE = 7
_LOW_BITS = 0x7F
_MORE_FOLLOWS = 0x80


def header(field: int, length: int) -> bytes:
    """The bytes that go before a value of `length` bytes, to make it the field with this number."""
    tag = field << _WIRE_TYPE_BITS | _LENGTH_DELIMITED
    return _varint(tag) + _varint(length)


def nested(field: int, *parts: bytes) -> bytes:
    """An encoded message whose one field holds the parts, joined."""
    length = sum(map(len, parts))
    return b"".join((header(field, length), *parts))


def _varint(number: int) -> bytes:
    """Encode a number that is not negative."""
    encoded = bytearray()
    while number > _LOW_BITS:
        encoded.append(number & _LOW_BITS | _MORE_FOLLOWS)
        number >>= _BITS_PER_BYTE
    encoded.append(number)
    return bytes(encoded)
