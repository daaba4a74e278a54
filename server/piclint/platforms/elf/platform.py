"""ELF as a platform. The targets spell things in its way unless they are told otherwise."""

from piclint.model.references import Reference
from piclint.platforms.base import Platform
from piclint.platforms.elf.judge import binds_locally, judge, linked
from piclint.targets import TARGETS
from piclint.targets.base import Target


class Elf(Platform):
    name = "ELF"
    targets = tuple(TARGETS)
    pointer_section = '.section .data.rel.ro, "aw"'
    linked = staticmethod(linked)
    judge = staticmethod(judge)
    binds_locally = staticmethod(binds_locally)

    def advice(self, target: Target, rule: str, reference: Reference, binds_locally: bool) -> str:
        return target.advice(rule, reference, binds_locally)
