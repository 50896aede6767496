"""What all configuration tables share."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict

CATEGORY_SEPARATOR = " > "


def category_levels(path: str) -> tuple[str, ...]:
    """Split `A > B>C` into its levels, however it is spaced."""
    return tuple(level for part in path.split(">") if (level := part.strip()))


def normalise_category(path: str) -> str:
    return CATEGORY_SEPARATOR.join(category_levels(path))


CategoryPath = Annotated[str, AfterValidator(normalise_category)]


class Section(BaseModel):
    """A TOML table: immutable, and an unknown key is an error."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        validate_by_name=True,
        serialize_by_alias=True,
        use_attribute_docstrings=True,
    )
