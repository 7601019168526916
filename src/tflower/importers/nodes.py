"""The one form that a GraphDef and a FunctionDef both take on their way to the IR."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import NamedTuple, cast

from xdsl.dialects.builtin import LocationAttr

from tflower.dialect.calls import PARTITIONED_CALLS
from tflower.dialect.errors import Diagnostic, TflowerError, suggestion
from tflower.dialect.locations import WrittenLoc
from tflower.dialect.traits import GRADIENT_NAME, PLACEHOLDERS, is_custom_gradient_name, tf_names
from tflower.dialect.types import Spec
from tflower.dialect.variables import DEFAULT_CONTAINER, REF_VARIABLE_OPS, VARIABLE_OPS
from tflower.engines.store import VARIABLE_PREFIX
from tflower.importers.attr_values import BadValue
from tflower.importers.protos import AttrValue, Proto

FED_OPS = (*tf_names(PLACEHOLDERS), "_Arg")
CALL_OPS = tf_names(PARTITIONED_CALLS)
REF_VARIABLES = tf_names(REF_VARIABLE_OPS)
VARIABLES = tf_names(VARIABLE_OPS)
_MAX_NAMES_SHOWN = 12


class Endpoint(NamedTuple):
    node: str
    port: int = 0

    @staticmethod
    def parse(text: str) -> Endpoint:
        node, _, port = text.rpartition(":")
        is_port = node and port.isdecimal() and len(port) < 10
        return Endpoint(node, int(port)) if is_port else Endpoint(text)

    def __str__(self) -> str:
        return f"{self.node}:{self.port}"


def node_of(tensor: str) -> str:
    return Endpoint.parse(tensor).node


@dataclass(eq=False)
class GraphNode:
    name: str
    op: str
    attrs: dict[str, Proto]
    inputs: list[Endpoint] = field(default_factory=list)
    controls: list[str] = field(default_factory=list)
    device: str = ""
    function: str = ""
    """The function that the node is in; empty in a GraphDef's own graph."""

    @property
    def location(self) -> LocationAttr:
        return named_location(f"{self.name}@{self.function}" if self.function else self.name)

    def attr(self, name: str) -> Proto:
        """An empty value if it is not set."""
        return self.attrs.get(name, AttrValue())

    @property
    def custom_gradient(self) -> str | None:
        """The name of its gradient, unless that is just the derivative."""
        if GRADIENT_NAME not in self.attrs:
            return None
        name: str = self.attrs[GRADIENT_NAME].s.decode(errors="replace")
        return name if is_custom_gradient_name(name) else None

    def rewired(self, replacements: Mapping[Endpoint, Endpoint]) -> GraphNode:
        """With other inputs. It is a copy only if one changes."""
        inputs = [replacements.get(tensor, tensor) for tensor in self.inputs]
        return self if inputs == self.inputs else replace(self, inputs=inputs)

    def error(self, message: str) -> TflowerError:
        return TflowerError(Diagnostic(message, self.location))

    @contextmanager
    def blamed(self) -> Iterator[None]:
        try:
            yield
        except BadValue as fault:
            raise self.error(str(fault)) from None


class Feed(NamedTuple):
    name: str
    tensor: Endpoint
    """What the argument stands in for."""
    spec: Spec
    attrs: Mapping[str, Proto] = {}


@dataclass
class Subgraph:
    """Nodes, and the tensors at which a function enters and leaves them."""

    nodes: dict[str, GraphNode]
    arguments: list[Feed]
    outputs: list[tuple[str, Endpoint]]
    targets: list[str]
    """The nodes that must run, though no output may need them."""
    attrs: Mapping[str, Proto] = field(default_factory=dict)
    keeps_effects: bool = False
    """A function runs all of its stateful nodes; a session runs only those that are needed."""


def constant_node(name: str, tensor: Proto) -> GraphNode:
    attrs = {"value": AttrValue(tensor=tensor), "dtype": AttrValue(type=tensor.dtype)}
    return GraphNode(name, "Const", attrs)


def named_location(name: str) -> LocationAttr:
    return cast("LocationAttr", WrittenLoc.named(name))


def variable_identity(node: GraphNode) -> tuple[bytes, str]:
    """The container and the name. Nodes that have the same ones are one variable."""
    container, name = node.attr("container").s, node.attr("shared_name").s
    if container == DEFAULT_CONTAINER.encode():
        container = b""
    return container, name.decode("utf-8", "surrogateescape") or node.name


def variable_key(node: GraphNode) -> str:
    """Among a program's inputs."""
    return VARIABLE_PREFIX + variable_identity(node)[1]


def _name_unnamed_handles(nodes: Iterable[GraphNode]) -> None:
    """To the kernel, all handles of a container that have no `shared_name` are one variable."""
    first: dict[bytes, str] = {}
    for node in nodes:
        if node.op == "VarHandleOp" and not node.attr("shared_name").s:
            name = first.setdefault(*variable_identity(node))
            node.attrs["shared_name"] = AttrValue(s=name.encode())


def origin(
    tensor: Endpoint, nodes: Mapping[str, GraphNode], passes_on: Callable[[GraphNode], bool]
) -> Endpoint:
    """Where a tensor comes from, behind the nodes that pass an input on."""
    seen = set()
    while (node := nodes.get(tensor.node)) and node.inputs and node not in seen and passes_on(node):
        seen.add(node)
        is_one_of_several = node.op == "IdentityN" and tensor.port < len(node.inputs)
        tensor = node.inputs[tensor.port if is_one_of_several else 0]
    return tensor


def by_name(nodes: Iterable[GraphNode]) -> dict[str, GraphNode]:
    named: dict[str, GraphNode] = {}
    for node in nodes:
        if named.setdefault(node.name, node) is not node:
            raise node.error("two nodes have the same name")
    _name_unnamed_handles(named.values())
    return named


def find_node(nodes: Mapping[str, GraphNode], name: str, role: str) -> GraphNode:
    if name not in nodes:
        raise TflowerError(f"the {role} '{name}' is not in the graph{suggestion(name, nodes)}")
    return nodes[name]


def listing(names: Iterable[str]) -> str:
    quoted = [f"'{name}'" for name in names]
    more = len(quoted) - _MAX_NAMES_SHOWN
    return ", ".join(quoted[:_MAX_NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")


def as_names(names: Sequence[str]) -> Sequence[str]:
    """A caller may give one name in place of a list."""
    return [names] if isinstance(names, str) else names
