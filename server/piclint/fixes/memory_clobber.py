"""Tell the compiler that the statement may read and write any memory."""

from piclint.analysis.site import Fault
from piclint.fixes.editing.draft import Draft
from piclint.fixes.editing.strategy import rewrite


@rewrite
def add_memory_clobber(draft: Draft, fault: Fault) -> str | None:
    draft.add_clobber("memory")
    return 'Add "memory" to the clobbers' if any(draft.additions) else None
