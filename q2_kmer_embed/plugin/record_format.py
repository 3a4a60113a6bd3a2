"""The directory format that every semantic type of the plugin shares."""

from pathlib import Path
from typing import Any, ClassVar, Self

from rachis.plugin import ValidationError, model

from ..support import storage
from .migration import migrate
from .registry import plugin


class KmerEmbedFileFormat(model.BinaryFileFormat):
    """One file of a record, which is validated as a whole."""

    def _validate_(self, level: str) -> None:
        if not self.path.stat().st_size:
            raise ValidationError("The file is empty.")


class RecordDirFmt(model.DirectoryFormat):
    """A subclass names the dataclass that it stores as `record`."""

    record: ClassVar[type]

    files = model.FileCollection(r"manifest\.json|[\w.]+\.(npy|tsv)", format=KmerEmbedFileFormat)

    @files.set_path_maker
    def _file_path(self, name: str) -> str:
        return name

    def _validate_(self, level: str) -> None:
        if not (self.path / storage.MANIFEST).exists():
            raise ValidationError(f"It is damaged: {storage.MANIFEST} is missing.")
        self.load()

    def load(self) -> Any:
        try:
            return storage.load(self.record, Path(self.path), migrate)
        except ValueError as error:
            raise ValidationError(str(error)) from error

    @classmethod
    def of(cls, record: Any) -> Self:
        directory = cls()
        storage.save(record, Path(directory.path))
        return directory


def register_record(directory_format: type[RecordDirFmt], *semantic_types: Any) -> None:
    """Store the types in this format, and let actions take and return its record."""
    plugin.register_formats(directory_format)
    for semantic_type in semantic_types:
        plugin.register_artifact_class(semantic_type, directory_format)
    transformer(directory_format, directory_format.record, directory_format.load)
    transformer(directory_format.record, directory_format, directory_format.of)


def transformer(source: type, target: type, function: Any) -> None:
    """Register `function` as the way from one view to another."""

    def transform(data: Any) -> Any:
        return function(data)

    transform.__annotations__ = {"data": source, "return": target}
    plugin.register_transformer(transform)


plugin.register_formats(KmerEmbedFileFormat)
