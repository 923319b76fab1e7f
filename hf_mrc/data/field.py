"""A field: a column's name, its question, and the type of its answers."""

from dataclasses import dataclass

TYPES = ("text", "date", "amount", "number", "email", "phone", "url")


@dataclass(frozen=True)
class Field:
    name: str
    question: str
    type: str = "text"
    is_list: bool = False

    @classmethod
    def of(cls, label: str, question: str) -> "Field":
        """From a label such as `order`, `total:amount` or `to:email[]`. A colon before no type is part of the name."""
        single = label.removesuffix("[]").rstrip()
        name, _, kind = map(str.strip, single.rpartition(":"))
        if not name or kind.lower() not in TYPES:
            name, kind = single, "text"
        return cls(name, question, kind.lower(), label.endswith("[]"))

    @property
    def label(self) -> str:
        is_plain = self.type == "text" and Field.of(self.name, "").name == self.name
        return self.name + ("" if is_plain else f":{self.type}") + ("[]" if self.is_list else "")
