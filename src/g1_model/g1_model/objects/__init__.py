"""Objects: what kinds there are, how each is used, and where one stands."""

from g1_model.objects.files import load_types, read_type
from g1_model.objects.prop import Prop, resting
from g1_model.objects.types import KeyframeSet, Mount, ObjectType, Use

__all__ = [
    "KeyframeSet",
    "Mount",
    "ObjectType",
    "Prop",
    "Use",
    "load_types",
    "read_type",
    "resting",
]
