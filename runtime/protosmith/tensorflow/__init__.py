"""TensorFlow's data without TensorFlow: its message classes, tensors, examples and logs.

The functions also take a project's own generated classes of the same names. Each loads
numpy or pyarrow when it is first asked for, so the classes need neither.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

from .._core import needs_extra
from .._tensorflow_classes.tensorflow.core.example.example_pb import (
    Example,
    SequenceExample,
)
from .._tensorflow_classes.tensorflow.core.example.feature_pb import (
    BytesList,
    Feature,
    FeatureList,
    FeatureLists,
    Features,
    FloatList,
    Int64List,
)
from .._tensorflow_classes.tensorflow.core.framework.attr_value_pb import (
    AttrValue,
    NameAttrList,
)
from .._tensorflow_classes.tensorflow.core.framework.device_attributes_pb import (
    DeviceAttributes,
    DeviceLocality,
    InterconnectLink,
    LocalLinks,
)
from .._tensorflow_classes.tensorflow.core.framework.full_type_pb import (
    FullTypeDef,
    FullTypeId,
)
from .._tensorflow_classes.tensorflow.core.framework.function_pb import (
    FunctionDef,
    FunctionDefLibrary,
    GradientDef,
    RegisteredGradient,
)
from .._tensorflow_classes.tensorflow.core.framework.graph_debug_info_pb import (
    GraphDebugInfo,
)
from .._tensorflow_classes.tensorflow.core.framework.graph_pb import GraphDef
from .._tensorflow_classes.tensorflow.core.framework.kernel_def_pb import (
    KernelDef,
    KernelList,
)
from .._tensorflow_classes.tensorflow.core.framework.node_def_pb import NodeDef
from .._tensorflow_classes.tensorflow.core.framework.op_def_pb import (
    OpDef,
    OpDeprecation,
    OpList,
)
from .._tensorflow_classes.tensorflow.core.framework.resource_handle_pb import (
    ResourceHandleProto,
)
from .._tensorflow_classes.tensorflow.core.framework.summary_pb import (
    DataClass,
    HistogramProto,
    Summary,
    SummaryDescription,
    SummaryMetadata,
)
from .._tensorflow_classes.tensorflow.core.framework.tensor_pb import (
    TensorProto,
    VariantTensorDataProto,
)
from .._tensorflow_classes.tensorflow.core.framework.tensor_shape_pb import (
    TensorShapeProto,
)
from .._tensorflow_classes.tensorflow.core.framework.types_pb import (
    DataType,
    SerializedDType,
)
from .._tensorflow_classes.tensorflow.core.framework.versions_pb import VersionDef
from .._tensorflow_classes.tensorflow.core.util.event_pb import (
    Event,
    LogMessage,
    RequestedExitCode,
    SessionLog,
    SourceMetadata,
    TaggedRunMetadata,
    WatchdogConfig,
    WorkerHealth,
    WorkerHeartbeatRequest,
    WorkerHeartbeatResponse,
    WorkerShutdownMode,
)

if TYPE_CHECKING:
    from ._batches import Batches
    from ._examples import from_example, to_example
    from ._parsing import Dense, Ragged, RaggedArray, parse_examples
    from ._reading import read_examples
    from ._scalars import read_scalars
    from ._tensors import from_numpy, to_numpy
    from ._writing import write_examples

__all__ = [
    "AttrValue",
    "Batches",
    "BytesList",
    "DataClass",
    "DataType",
    "Dense",
    "DeviceAttributes",
    "DeviceLocality",
    "Event",
    "Example",
    "Feature",
    "FeatureList",
    "FeatureLists",
    "Features",
    "FloatList",
    "FullTypeDef",
    "FullTypeId",
    "FunctionDef",
    "FunctionDefLibrary",
    "GradientDef",
    "GraphDebugInfo",
    "GraphDef",
    "HistogramProto",
    "Int64List",
    "InterconnectLink",
    "KernelDef",
    "KernelList",
    "LocalLinks",
    "LogMessage",
    "NameAttrList",
    "NodeDef",
    "OpDef",
    "OpDeprecation",
    "OpList",
    "Ragged",
    "RaggedArray",
    "RegisteredGradient",
    "RequestedExitCode",
    "ResourceHandleProto",
    "SequenceExample",
    "SerializedDType",
    "SessionLog",
    "SourceMetadata",
    "Summary",
    "SummaryDescription",
    "SummaryMetadata",
    "TaggedRunMetadata",
    "TensorProto",
    "TensorShapeProto",
    "VariantTensorDataProto",
    "VersionDef",
    "WatchdogConfig",
    "WorkerHealth",
    "WorkerHeartbeatRequest",
    "WorkerHeartbeatResponse",
    "WorkerShutdownMode",
    "from_example",
    "from_numpy",
    "parse_examples",
    "read_examples",
    "read_scalars",
    "to_example",
    "to_numpy",
    "write_examples",
]

_FUNCTIONS = {
    "Batches": "._batches",
    "Dense": "._parsing",
    "Ragged": "._parsing",
    "RaggedArray": "._parsing",
    "from_example": "._examples",
    "from_numpy": "._tensors",
    "parse_examples": "._parsing",
    "read_examples": "._reading",
    "read_scalars": "._scalars",
    "to_example": "._examples",
    "to_numpy": "._tensors",
    "write_examples": "._writing",
}
# These need no more than the smaller extra.
_NUMPY_ALONE = {"._batches", "._parsing"}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _FUNCTIONS:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        extra = "numpy" if _FUNCTIONS[name] in _NUMPY_ALONE else "tensorflow"
        with needs_extra(extra, f"{__name__}.{name}"):
            module = importlib.import_module(_FUNCTIONS[name], __name__)
        function = globals()[name] = getattr(module, name)
        return function

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
