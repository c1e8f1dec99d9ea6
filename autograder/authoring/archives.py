"""Zips that depend only on their contents, and every file and text inside an archive."""

import bz2
import gzip
import html
import io
import json
import lzma
import re
import stat
import string
import tarfile
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import jinja2

from autograder.errors import AssignmentError

_UNIX = 3
_PACKED_ALREADY = (".whl", ".gz", ".zip", ".npz", ".png", ".jpg")
_DEEPEST = 10
_NOT_ASCII_TEXT = bytes(set(range(256)) - set(string.printable.encode()))
_COMPRESSORS = {
    b"\x1f\x8b\x08": gzip.decompress,
    b"\xfd7zXZ\x00": lzma.decompress,
    **{b"BZh%d1AY&SY" % level: bz2.decompress for level in range(1, 10)},
}


def zipped(files: Mapping[str, bytes]) -> bytes:
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as bundle:
        for name, content in files.items():
            member = zipfile.ZipInfo(name)
            mode = 0o755 if content.startswith(b"#!") else 0o644
            member.create_system, member.external_attr = _UNIX, (stat.S_IFREG | mode) << 16
            method = zipfile.ZIP_STORED if name.endswith(_PACKED_ALREADY) else zipfile.ZIP_DEFLATED
            bundle.writestr(member, content, method, compresslevel=3)
    return archive.getvalue()


def bundled(template: str, /, **fields: object) -> bytes:
    """A file of bundled/, filled in."""
    text = (Path(__file__).with_name("bundled") / template).read_text(encoding="utf-8")
    form: jinja2.Template = jinja2.Template(text, trim_blocks=True, keep_trailing_newline=True)
    return form.render(fields).encode()


def unzipped(content: bytes) -> dict[str, bytes]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def below(folder: str, files: Mapping[str, bytes]) -> dict[str, bytes]:
    return {f"{folder}/{name}": content for name, content in files.items()}


def unpacked(name: str, content: bytes, depth: int = 0) -> Iterator[tuple[str, bytes]]:
    """The file and all that it holds. An archive is known by its content, whatever its name."""
    yield name, content
    try:
        members = list(_members(name, content))
    except Exception as error:  # each format has errors of its own
        raise AssignmentError(
            f"{name} cannot be unpacked, so the build cannot tell whether students would receive "
            f"a secret ({error}). Pack it again, without a password."
        ) from error
    if members and depth == _DEEPEST:
        raise AssignmentError(f"{name} is packed over {_DEEPEST} times. Pack it once.")
    for member in members:
        yield from unpacked(*member, depth + 1)


def text_of(name: str, content: bytes) -> str:
    """Without the escapes and tags that would break up a line of a solution."""
    # Of a binary file, such as a model's weights, this keeps what could be code, also in UTF-16.
    legible = content.translate(None, _NOT_ASCII_TEXT) if b"\0" in content else content
    text = legible.decode(errors="replace")
    if name.lower().endswith((".html", ".htm", ".xml")):
        lines = re.sub(r"</(?:p|div|w:p|h\d|li)>|<br ?/?>", "\n", text)
        return html.unescape(re.sub(r"</?[A-Za-z][^<>]*>", "", lines))
    document = as_json(content)
    return text if document is None else "\n".join(_strings(document))


def as_json(content: bytes) -> dict[str, Any] | None:
    if not content[:100].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{"):
        return None
    try:
        document: dict[str, Any] = json.loads(content)
    except (ValueError, RecursionError):
        return None
    return document


def _members(name: str, content: bytes) -> Iterator[tuple[str, bytes]]:
    if content.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for entry in archive.infolist():
                yield f"{name}/{entry.filename}", archive.read(entry)
    elif content[257:263] in (b"ustar\0", b"ustar "):
        with tarfile.open(fileobj=io.BytesIO(content)) as tar:
            for member in tar:
                if member.isfile() and (stream := tar.extractfile(member)):
                    yield f"{name}/{member.name}", stream.read()
    for start, decompress in _COMPRESSORS.items():
        if content.startswith(start):
            yield f"{name}/{name.rpartition('/')[2].rpartition('.')[0]}", decompress(content)


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value.removesuffix("\n")  # a notebook keeps its text as a list of lines
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)
