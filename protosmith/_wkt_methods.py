"""The methods that the classes of the well-known types inherit."""


class AnyMethods:
    __slots__ = ()


class TimestampMethods:
    __slots__ = ()


class DurationMethods:
    __slots__ = ()


class StructMethods:
    __slots__ = ()


class ValueMethods:
    __slots__ = ()


class ListValueMethods:
    __slots__ = ()


class FieldMaskMethods:
    __slots__ = ()
