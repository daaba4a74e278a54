"""The arms that no real ELF build takes, whatever their conditions say."""

from piclint.preprocessor.macros import word_set
from piclint.preprocessor.parts import Arm, Definitions, Directive, ScannedFile, once_per_file
from piclint.preprocessor.tokens import without_comments

MAX_TWIN_LENGTH = 2_000  # characters

STOPS_AT_ERROR = "a build that comes here stops at `#error`"
_TWIN = "this branch is for systems that put an underscore before each symbol, which ELF does not"


@once_per_file
def unreal_arms(file: ScannedFile) -> dict[Arm, str]:
    """Each with the reason."""
    errors = (part.arm for part in file.parts if isinstance(part, Directive) and part.kind == "error")
    twins = (arm for arm in file.arms if _is_underscore_twin(arm))
    return dict.fromkeys(twins, _TWIN) | dict.fromkeys(filter(None, errors), STOPS_AT_ERROR)


def _is_underscore_twin(arm: Arm) -> bool:
    """Whether all that it has over another arm is an underscore before some names."""
    if arm.limit - arm.end > MAX_TWIN_LENGTH or "_" not in arm.file.text[arm.end : arm.limit]:
        return False
    own = _words(arm)
    if not any(word[0] == "_" and word[1:2] != "_" for word in own):
        return False
    is_definitions = all(isinstance(part, Definitions) for part in arm.parts)
    for other in [
        each for each in arm.siblings[-4:] if each is not arm and each.limit - each.end <= MAX_TWIN_LENGTH
    ]:
        plain = _words(other)
        extra = own - plain
        if is_definitions and not other.parts:  # as in `#define name _name`
            plain, extra = own, frozenset(word for word in own if f"_{word}" not in own) - {"define"}
        is_prefixed = all(word == "_" or (word[0] == "_" != word[1] and word[1:] in plain) for word in extra)
        if extra and (is_prefixed or (is_definitions and "_" in extra)) and (other.parts or is_definitions):
            return True
    return False


def _words(arm: Arm) -> frozenset[str]:
    return word_set(without_comments(arm.file.text[arm.end : arm.limit]))
