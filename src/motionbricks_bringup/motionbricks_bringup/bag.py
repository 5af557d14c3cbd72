"""A rosbag2 that is whole at every moment, so that a killed recorder leaves a readable one.

An MCAP file is valid only once it is closed. So each flush writes a small, closed file, and then
swaps in a metadata.yaml that lists it. Every so often the small files are replaced by one.
"""

import os
import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from rosbags.interfaces import (
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from g1_model.errors import InputError
from g1_model.files import replacing

FLUSHES_PER_FILE = 60
_ROOT = "rosbag2_bagfile_information"
_VERSION = 8  # Of rosbag2's metadata. Humble cannot read the QoS of version 9.
_FOR_EVER = QosTime(9223372036, 854775807)
_LATCHED = Qos(
    history=QosHistory.KEEP_LAST,
    depth=10,
    reliability=QosReliability.RELIABLE,
    durability=QosDurability.TRANSIENT_LOCAL,
    deadline=_FOR_EVER,
    lifespan=_FOR_EVER,
    liveliness=QosLiveliness.AUTOMATIC,
    liveliness_lease_duration=_FOR_EVER,
    avoid_ros_namespace_conventions=False,
)


@dataclass(frozen=True)
class Topic:
    """A topic as a bag describes it: `definition` is its type's text, and `digest` its hash."""

    name: str
    type: str
    definition: str
    digest: str
    latched: bool = False


Message = tuple[Topic, int, bytes]  # With its time of receipt, ns, and serialised.


class BagWriter:
    """Writes a new bag in `folder`.

    Attributes:
        counts: How many messages each topic has on disk.
    """

    def __init__(self, folder: Path) -> None:
        try:
            folder.mkdir(parents=True)
        except OSError as error:
            raise InputError(f"cannot make the new folder {folder}: {error.strerror}") from error
        self.counts: Counter[str] = Counter()
        self._folder = folder
        self._topics: dict[str, dict[str, Any]] = {}  # The metadata of each.
        self._joined: list[dict[str, Any]] = []  # The metadata of each large file,
        self._pieces: list[dict[str, Any]] = []  # and of each small one.
        self._in_pieces: list[Message] = []
        self._template: dict[str, Any] = {}

    def flush(self, messages: Sequence[Message]) -> None:
        """Put messages on disk. Their times must not go back."""
        if messages:
            name = f"part_{len(self._joined):04}_{len(self._pieces):02}"
            self._pieces.append(self._write_file(name, messages))
            self._in_pieces += messages
            self.counts.update(topic.name for topic, _, _ in messages)
            self._write_metadata()
        if len(self._pieces) == FLUSHES_PER_FILE:
            self._join()

    def close(self) -> None:
        """Join the last small files. A bag with no messages is removed."""
        if self._pieces:
            self._join()
        elif not self._joined:
            self._folder.rmdir()

    def _join(self) -> None:
        self._joined.append(self._write_file(f"part_{len(self._joined):04}", self._in_pieces))
        replaced, self._pieces, self._in_pieces = self._pieces, [], []
        self._write_metadata()
        for file in replaced:
            (self._folder / file["path"]).unlink()

    def _write_file(self, name: str, messages: Sequence[Message]) -> dict[str, Any]:
        with replacing(self._folder / f"{name}.mcap") as partial:
            staging = partial.with_suffix(".bag")
            writer = Writer(staging, version=_VERSION, storage_plugin=StoragePlugin.MCAP)  # type: ignore[arg-type]
            writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
            with writer:
                connections = {
                    topic.name: writer.add_connection(
                        topic.name,
                        topic.type,
                        msgdef=topic.definition,
                        rihs01=topic.digest,
                        offered_qos_profiles=[_LATCHED] * topic.latched,
                    )
                    for topic in dict.fromkeys(topic for topic, _, _ in messages)
                }
                for topic, time, data in messages:
                    writer.write(connections[topic.name], time, data)
            self._template = yaml.load(writer.metapath.read_bytes(), yaml.CSafeLoader)[_ROOT]
            (file,) = self._template["files"]
            _sync((staging / file["path"]).replace(partial))
            shutil.rmtree(staging)
        for entry in self._template["topics_with_message_count"]:
            self._topics[entry["topic_metadata"]["name"]] = entry["topic_metadata"]
        return file | {"path": f"{name}.mcap"}

    def _write_metadata(self) -> None:
        files = self._joined + self._pieces
        start, last = (files[end]["starting_time"]["nanoseconds_since_epoch"] for end in (0, -1))
        metadata = self._template | {
            "files": files,
            "relative_file_paths": [file["path"] for file in files],
            "starting_time": {"nanoseconds_since_epoch": start},
            "duration": {"nanoseconds": last + files[-1]["duration"]["nanoseconds"] - start},
            "message_count": self.counts.total(),
            "topics_with_message_count": [
                {"topic_metadata": topic, "message_count": self.counts[name]}
                for name, topic in self._topics.items()
            ],
        }
        with replacing(self._folder / "metadata.yaml") as partial:
            partial.write_text(yaml.dump({_ROOT: metadata}, Dumper=yaml.CSafeDumper), "utf-8")
            _sync(partial)
        _sync(self._folder)


def _sync(path: Path) -> None:
    """Wait for the disk, since a robot's computer usually ends by losing power."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
