"""Recognises the names that people give to splits, in folders, files, keys and cells."""

import re
from typing import NamedTuple

SPLITS = ("train", "validation", "test")

_WORDS = {
    "train": "training|train|trn",
    "validation": "validation|validate|valid|val|dev|evaluation|eval",
    "test": "testing|test|tst|t10k|hold_?out|held_?out",
}
_FILLER = "sets?|data|dataset|images?|imgs?|split"
# A word stands alone, or is joined to its usual neighbours as in xtest and trainset.
_PATTERNS = {
    split: re.compile(rf"(?<![a-z])[xy]?(?P<word>{words})(?:{_FILLER}|labels?|[xy])?(?![a-z])")
    for split, words in _WORDS.items()
}


class SplitName(NamedTuple):
    """A name such as `mnist_Training`, as its split, the word for it, and the other letters and digits."""

    split: str
    word: str
    rest: str

    @property
    def plain(self) -> bool:
        """Whether the name can mean nothing but the split, unlike `train_station`."""
        return bool(re.fullmatch(rf"(?:{_FILLER}|\d)*", self.rest))


def snake_case(name: str) -> str:
    """Returns a name's words in lower case, joined by underscores."""
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", "_", name).strip("_").lower()


def parse_split(name: str) -> SplitName | None:
    """Returns the split that a name mentions, if it mentions just one."""
    text = snake_case(name)
    found = [
        SplitName(
            split, match["word"], (text[: match.start("word")] + text[match.end("word") :]).replace("_", "")
        )
        for split, pattern in _PATTERNS.items()
        if (match := pattern.search(text))
    ]
    return found[0] if len(found) == 1 else None
