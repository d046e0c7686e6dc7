"""What a class's links are made of. It is kept in the folder, so they survive a restart."""

import secrets
from dataclasses import asdict, dataclass, field

from rbitlab.serving.classroom.folder import Folder, as_document, read_document

_FILE = "class.json"


@dataclass
class Access:
    """`key` is the instructor's secret, and `token` the students'."""

    id: str = field(default_factory=lambda: secrets.token_hex(8))
    key: str = field(default_factory=lambda: secrets.token_urlsafe(24))
    token: str = ""
    port: int | None = None

    @classmethod
    def of(cls, folder: Folder) -> "Access":
        """That of the class in the folder, or else a new one."""

        def parse(content: bytes) -> Access:
            kept = read_document(content, "class")
            return cls(kept["id"], kept["key"], kept["token"], kept["port"])

        found = folder.read(_FILE, parse)
        return found[0] if found else cls()

    def save(self, folder: Folder) -> None:
        folder.write(_FILE, as_document("class", asdict(self)))
