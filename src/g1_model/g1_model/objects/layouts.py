"""Reads where objects stand: the `objects` of a scenario."""

from pathlib import Path

from g1_model.documents import brief, checked_fields, checked_number, read_document
from g1_model.errors import InputError, UnknownNameError
from g1_model.objects.files import load_types
from g1_model.objects.prop import MAX_OBJECTS, SIZE_RANGE, Prop, resting
from g1_model.objects.types import Mount


def read_props(path: str | Path) -> tuple[Prop, ...]:
    """The `objects` of a YAML file, such as a scenario. Its other fields are not looked at."""

    def parse(document: object) -> tuple[Prop, ...]:
        fields = document.items() if isinstance(document, dict) else ()
        found = [value for name, value in fields if str(name).lower() == "objects"]
        if not found:
            raise InputError("'objects' is missing")
        return parse_props(found[0])

    return read_document(path, parse)


def parse_props(mapping: object) -> tuple[Prop, ...]:
    """Objects by name, each with `type`, `pose` and perhaps `size` and `z`.

    A loose object comes to rest on the highest surface under it, or with `z`, at or below that.
    """
    if mapping is None:
        return ()
    if not isinstance(mapping, dict) or len(mapping) > MAX_OBJECTS:
        raise InputError(f"objects is {brief(mapping)}; expected up to {MAX_OBJECTS}, by name")
    types, props, ceilings = load_types(), [], []
    for name, entry in mapping.items():
        try:
            fields = checked_fields(entry, ("type", "pose", "size", "z"), "type", "pose")
            if not isinstance(fields["type"], str) or fields["type"].lower() not in types:
                raise UnknownNameError("type", brief(fields["type"]).strip("'"), types)
            z = checked_number(fields["z"], "z", 0, SIZE_RANGE[1]) if "z" in fields else None
            pose = _triple(fields["pose"], "pose")
            size = _triple(fields["size"], "size") if "size" in fields else None
            props.append(Prop.at(str(name), types[fields["type"].lower()], pose, size, z))
            ceilings.append(SIZE_RANGE[1] if z is None else z + 1e-6)
        except InputError as error:
            raise InputError(f"objects.{name}: {error}") from error
    return tuple(
        resting(prop, props, ceiling) if prop.type.mount is Mount.LOOSE else prop
        for prop, ceiling in zip(props, ceilings, strict=True)
    )


def _triple(values: object, name: str) -> list[float]:
    if not isinstance(values, list) or len(values) != 3:
        raise InputError(f"{name} is {brief(values)}; expected three numbers")
    return [checked_number(value, name, -1e5, 1e5) for value in values]
