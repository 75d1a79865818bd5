"""What a person sees of an answer, whether it is shown as plain text, as Markdown, as HTML or in a terminal."""

import re
import unicodedata

_LONGEST_ANSWER = 20_000
#: Ends a text that was cut, so that its last sentence is not taken for the end of the answer.
_CUT = "\n[The rest is left out.]"
_PLAIN_TAGS = re.compile(r"(?i)</?(?:b|i|u|p|br|hr|em|strong|code|pre|ul|ol|li|h[1-6]|table|tr|td|th) ?/?>")
#: Any other markup may hide all that follows it, and so may a terminal's escape code or a change of direction.
#: An address in angle brackets is no tag.
_MAY_HIDE_THE_REST = re.compile(
    r"""<[!?/] | <[A-Za-z][A-Za-z0-9-]*(?=[\s/>]) | \]\( | !\[ | \\(?:phantom|color|textcolor)\b
      | [\x08\x1b\x9b\u202d\u202e] | \r(?!\n)""",
    re.VERBOSE,
)
_COMMENT = re.compile(r"<!--[^<>]{0,2000}-->")
#: A link's target and title, an image, and a reference's definition up to the end of its paragraph.
_MARKDOWN_TARGETS = re.compile(
    r"(?<=\])\((?:[^()]|\([^()]{0,2000}\)){0,2000}\)|!\[[^\]]{0,2000}\]|^[ >*-]{0,8}\[[^\]\n]{1,200}\]:.*(?:\n.+)*",
    re.MULTILINE,
)


def visible_text(answer: str) -> str:
    """Where it is unclear whether text is shown, it is left out. A user cannot agree to what they did not see."""
    text = _PLAIN_TAGS.sub(" ", _COMMENT.sub(" ", answer[:_LONGEST_ANSWER]))
    text = _MARKDOWN_TARGETS.sub("", text)
    hiding = _MAY_HIDE_THE_REST.search(text)
    if hiding or len(answer) > _LONGEST_ANSWER:
        text = text[: hiding.start() if hiding else None].rstrip() + _CUT
    if not text.isascii():
        text = "".join(character for character in text if not _is_invisible(character))
    return text.strip()


def _is_invisible(character: str) -> bool:
    is_variation_selector = "\ufe00" <= character <= "\ufe0f" or character >= "\U000e0000"
    return is_variation_selector or unicodedata.category(character) == "Cf"
