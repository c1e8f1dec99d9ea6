"""What the trusted side tells a new kernel process."""

from typing import Any, Literal

from msgspec import Struct

# The first is the strongest. docs/security.md says what each one guarantees.
Isolation = Literal["namespaces", "landlock", "user", "none"]
EXIT_CODE_FILE = "exit-code"


class Launch(Struct, kw_only=True):
    folder: str  # holds `box`, the only part that the kernel may write to
    isolation: Isolation
    protected: list[str]  # never readable, even inside a folder of libraries
    libraries: list[str]  # packages that stay readable wherever they are installed
    files: list[str]  # what the working folder holds at the start
    gpu: bool
    device_variables: dict[str, str]
    disk_bytes: int
    connection: dict[str, Any]  # Jupyter's transport, ports and key
