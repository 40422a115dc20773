"""Why a schema gets no document, and where in the schema the cause lies."""

from llmsim.jsonio import pointer_to, printable

# The keys that lead to a subschema, as nested pairs of a parent and a key. The root is ().
SchemaPlace = tuple[object, ...]


class NoDocument(ValueError):
    """One clause that names a place in the schema and a cause."""

    def __init__(self, place: SchemaPlace, cause: str) -> None:
        super().__init__(place, cause)

    def __str__(self) -> str:
        place, cause = self.args
        pointer = ""
        while place and len(pointer) < 120:
            place, key = place
            pointer = pointer_to(short(str(key))) + pointer
        return f"at {'/...' if place else ''}{pointer or 'the root'}, {cause}"


class DeadEnd(NoDocument):
    """One way through the schema gave no value. It is `proven` if there is none to find."""

    def __init__(self, place: SchemaPlace, cause: str, *, proven: bool = True) -> None:
        super().__init__(place, cause)
        self.proven = proven


class Disputed(Exception):
    """Validators would not agree on this value, so it counts as neither valid nor invalid."""


def malformed(place: SchemaPlace, detail: str) -> NoDocument:
    return NoDocument(place, f"the schema is malformed ({detail})")


def unsupported(place: SchemaPlace, what: str) -> NoDocument:
    return NoDocument(place, f"llmsim does not support {what}")


def over_limit(place: SchemaPlace, limit: int, unit: str) -> DeadEnd:
    return DeadEnd(place, f"llmsim reached its limit of {limit:,} {unit}", proven=False)


def short(text: str) -> str:
    text = printable(text[:41])
    return text if len(text) <= 40 else f"{text[:37]}..."
