"""The one Jinja environment."""

import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from pickle import UnpicklingError

import jinja2
from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader, StrictUndefined
from jinja2.bccache import Bucket
from jinja2.ext import Extension

from elmgen.codegen import layout, text
from elmgen.files import cache_directory, shipped


class PlainC(Extension):
    """Lets templates read as the float32 C of a design called `elm`, and renders them for any other.

    Only the templates' own text is rewritten, never a value that is put into them.
    """

    _JINJA_TAG = re.compile(r"({{.*?}}|{%.*?%})", re.DOTALL)
    _REWRITES = (
        (r"\belm_", "{{ name }}_"),
        (r"\bELM_", "{{ name|upper }}_"),
        (r"\bfloat\b", "{{ real }}"),
        (r"\b0\.0f\b", "{{ zero }}"),
        (r"(?<=\d\.\d)f\b", "{{ suffix }}"),
    )

    def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
        pieces = self._JINJA_TAG.split(source)
        for pattern, replacement in self._REWRITES:
            pieces[::2] = [re.sub(pattern, replacement, piece) for piece in pieces[::2]]
        return "".join(pieces)


class CompiledTemplates(FileSystemBytecodeCache):
    """Compiling them takes longer than all the rest of `emit`. Where they cannot be kept, it still works."""

    def __init__(self, folder: Path) -> None:
        super().__init__(str(folder))
        self._compiler = jinja2.__version__ + Path(__file__).read_text(encoding="utf-8")

    def get_source_checksum(self, source: str) -> str:
        return super().get_source_checksum(self._compiler + source)

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError, EOFError, UnpicklingError):
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            Path(self.directory).mkdir(parents=True, exist_ok=True)
            super().dump_bytecode(bucket)


@cache
def environment() -> Environment:
    templates = Environment(
        loader=FileSystemLoader(shipped("templates")),
        bytecode_cache=CompiledTemplates(cache_directory() / "templates"),
        extensions=[PlainC],
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    for text_filter in (text.literal, text.table, text.extents, text.named_in, text.comment, text.describe):
        templates.filters[text_filter.__name__] = text_filter
    templates.filters.update(pruned=layout.pruned, folded=layout.folded)
    return templates
