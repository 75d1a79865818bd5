"""Which of a result's attachments a model is shown, and what it is told of each."""

from collections.abc import Iterable
from typing import Any

from claw_core.attachment import Attachment
from claw_core.binary import longest_side, size_in_words

# The strictest of the large model providers' limits.
# A refused image would stay in the history, and fail each later turn.
_MOST_BYTES = 3_750_000
_MOST_PIXELS_A_SIDE = 8_000
_MOST_BYTES_IN_ALL = 2 * _MOST_BYTES


def with_images_chosen(content: Iterable[Any], most: int) -> tuple[list[Any], tuple[Attachment, ...]]:
    """The content with a line in place of each attachment, and the images to show."""
    parts: list[Any] = []
    images: list[Attachment] = []
    for part in content:
        if not isinstance(part, Attachment):
            parts.append(part)
            continue
        what = ", ".join(filter(None, [part.uri, part.mime_type, size_in_words(len(part.data))]))
        earlier = [image.data for image in images]
        if part.data in earlier:
            parts.append(f"[Image {earlier.index(part.data) + 1} again: {what}.]")
        elif obstacle := _obstacle(part, images, most):
            parts.append(f"[Attachment: {what}. You are not shown it, {obstacle}. The application has it.]")
        else:
            images.append(part)  # Some frameworks drop it for some models, and tell nobody.
            parts.append(f"[Image {len(images)}: {what}. If you cannot see it, say so.]")
    return parts, tuple(images)


def _obstacle(attachment: Attachment, shown: list[Attachment], most: int) -> str | None:
    side = longest_side(attachment.data)
    if not side:
        return "as it is not in a format that you can be given"
    if len(attachment.data) > _MOST_BYTES or side > _MOST_PIXELS_A_SIDE:
        return "as it is too large"
    if most == 0:
        return "as you cannot be given images here"
    if len(shown) >= most or sum(len(image.data) for image in [*shown, attachment]) > _MOST_BYTES_IN_ALL:
        return "as the result has too many images"
    return None
