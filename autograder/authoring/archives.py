"""What both bundles are made with: fixed files, and zips that depend only on their contents."""

import io
import stat
import zipfile
from collections.abc import Mapping
from pathlib import Path

import jinja2

_UNIX = 3
_PACKED_ALREADY = (".whl", ".gz", ".zip", ".npz", ".png", ".jpg")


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
