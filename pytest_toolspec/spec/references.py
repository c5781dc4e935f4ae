"""Following `$ref`, lazily and across files."""

from collections.abc import Iterator
from urllib.parse import unquote

from pytest_toolspec import limits
from pytest_toolspec.spec.documents import Document
from pytest_toolspec.spec.locations import Location, Node
from pytest_toolspec.spec.sources import RefError, Sources
from pytest_toolspec.values import Json


def is_reference(value: Json) -> bool:
    """False for a `properties` map that has a property called `$ref`."""
    return isinstance(value, dict) and isinstance(value.get("$ref"), str)


class References:
    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self.root = Node(sources.entry.value, Location(sources.entry.file))
        self._resolved: dict[tuple[str, str], Node] = {}
        self._identifiers: dict[str, dict[str, Node]] = {}

    def line(self, at: Location) -> int | None:
        return self.sources.by_label[at.file].line(at.pointer)

    def node(self, at: Location) -> Node:
        """What is written at a location; an empty node if nothing is."""
        try:
            return self._descend(self.sources.by_label[at.file], at.pointer, 0)
        except RefError:
            return Node(None, at)

    def resolve(self, reference: str, at: Location, hops: int = 0) -> Node:
        """What a reference written at `at` names, which may be one too. Raises RefError."""
        if (known := self._resolved.get((at.file, reference))) is not None:
            return known
        if hops > limits.REF_CHAIN:
            raise RefError(f"it loops, or is past the limit of {limits.REF_CHAIN} in a row")
        try:
            node = self._resolved[at.file, reference] = self._by_address(reference, at, hops)
        except RefError:
            if (identified := self._by_identifier(reference, at, hops)) is None:
                raise
            return identified
        return node

    def chain(self, node: Node) -> list[Node]:
        """`node`, and each that it leads to until one is no reference. Raises RefError."""
        nodes = [node]
        while is_reference(node.value):
            if len(nodes) > limits.REF_CHAIN:
                raise RefError(f"it loops, or is past the limit of {limits.REF_CHAIN} in a row")
            nodes.append(node := self.resolve(node.value["$ref"], node.at))
        return nodes

    def layers(self, node: Node) -> list[Node]:
        """Like `chain`, but a broken reference is the only layer."""
        try:
            return self.chain(node)
        except RefError:
            return [node]

    def follow(self, node: Node) -> Node:
        """The end of a chain of references; an empty node if it is broken."""
        if not is_reference(node.value):
            return node
        end = self.layers(node)[-1]
        return Node(None, node.at) if is_reference(end.value) else end

    def _by_address(self, reference: str, at: Location, hops: int) -> Node:
        file, _, fragment = reference.partition("#")
        sources = self.sources
        document = sources.referenced(file, at.file) if file else sources.by_label[at.file]
        if not fragment or fragment.startswith("/"):
            return self._descend(document, fragment, hops)
        if (anchored := self._identified(document).get(f"#{fragment}")) is None:
            raise RefError(f"{document.file} has no anchor {fragment!r}; a pointer starts with #/")
        return anchored

    def _by_identifier(self, reference: str, at: Location, hops: int) -> Node | None:
        """A JSON Schema `$id` names a schema, and is the root of the pointers inside it."""
        name, _, fragment = reference.partition("#")
        for file in dict.fromkeys((at.file, self.root.at.file)):
            for identifier, node in self._identified(self.sources.by_label[file]).items():
                named = identifier == name or identifier.endswith(f"/{name.removeprefix('./')}")
                if identifier[0] != "#" and (named if name else node.at.contains(at)):
                    try:
                        pointer = node.at.pointer + fragment
                        return self._descend(self.sources.by_label[file], pointer, hops)
                    except RefError:
                        continue
        return None

    def _identified(self, document: Document) -> dict[str, Node]:
        if document.file not in self._identifiers:
            self._identifiers[document.file] = dict(_identifiers(document.value, document.file, ()))
        return self._identifiers[document.file]

    def _descend(self, document: Document, pointer: str, hops: int) -> Node:
        node = Node(document.value, Location(document.file))
        for key in Location("", pointer).keys:
            while (child := _child(node, key) or _child(node, unquote(key))) is None:
                if not is_reference(node.value):
                    raise RefError(f"{node.at.file}#{node.at.pointer} has no {unquote(key)!r}")
                if (hops := hops + 1) > limits.REF_CHAIN:
                    raise RefError("it loops")
                node = self.resolve(node.value["$ref"], node.at, hops)
            node = child
        return node


def first_with(layers: list[Node], key: str) -> Node:
    """The outermost layer that has `key`, since a sibling of `$ref` overrides its target."""
    return next((layer for layer in layers if layer.has(key)), layers[-1])


def _child(node: Node, key: str) -> Node | None:
    if node.has(key):
        return node / key
    is_index = isinstance(node.value, list) and key.isdecimal() and len(key) < 10
    if is_index and int(key) < len(node.value):
        return Node(node.value[int(key)], node.at / int(key))
    return None


def _identifiers(value: Json, file: str, keys: tuple[Json, ...]) -> Iterator[tuple[str, Node]]:
    if isinstance(value, dict):
        for keyword, mark in (("$id", ""), ("$anchor", "#"), ("$dynamicAnchor", "#")):
            if isinstance(value.get(keyword), str) and value[keyword]:
                yield mark + value[keyword], Node(value, Location(file).below(keys))
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(item, dict | list):
                yield from _identifiers(item, file, (*keys, key))
