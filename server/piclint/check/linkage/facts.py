"""All that a lookup may ask of the tree and the build. A result stands while the answers are the same."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cache

from piclint.check.linkage.definitions import Reading
from piclint.check.linkage.search import Clues, TreeSearch
from piclint.check.linkage.ways import Way, ways_of
from piclint.check.store import Store
from piclint.languages.clues import Query
from piclint.model.build import Build
from piclint.project.builds import Project
from piclint.project.configuration import Configuration


@dataclass(eq=False)
class Knowledge:
    """What has been found out about some trees. An editor keeps it from one check to the next."""

    unsaved: Mapping[str, str]
    store: Store | None = None
    searches: dict[object, TreeSearch] = field(default_factory=dict)
    readings: dict[tuple[str, Build, str, bool], Reading] = field(default_factory=dict)

    def search(self, project: Project) -> TreeSearch:
        key = project.tree.top, project.database
        if key not in self.searches:
            self.searches[key] = TreeSearch(project, self.unsaved, self.store)
        return self.searches[key]

    def rest(self) -> None:
        """Frees the trees' text."""
        for search in self.searches.values():
            search.rest()

    def notice(self, written: Collection[str]) -> bool:
        """Whether some name may now be defined in other files than before."""
        return sum(search.notice(written) for search in self.searches.values()) > 0

    def forget(self, path: str) -> None:
        """For a file whose text has changed."""
        self.readings = {key: each for key, each in self.readings.items() if path not in each.files}


class Facts:
    """For one run. Each question is put by a unit, whose path comes first."""

    def __init__(
        self, known: Knowledge, configuration: Configuration, project_of: Callable[[str], Project]
    ) -> None:
        self.known = known
        self._project_of = cache(project_of)
        self._ways = cache(
            lambda project, path, target: ways_of(path, project, configuration.settings(path), target)
        )

    def search(self, asker: str) -> TreeSearch:
        return self.known.search(self._project_of(asker))

    def clues(self, asker: str, query: Query) -> Clues:
        return self.search(asker).clues(query, besides=asker)

    def may_define_itself(self, asker: str, query: Query) -> bool:
        own = self.search(asker).clues(query).get(asker)
        return own is not None and own.defines

    def is_whole(self, asker: str) -> bool:
        return self.search(asker).is_whole

    def ways(self, asker: str, path: str, target: str) -> tuple[Way, ...] | None:
        return self._ways(self._project_of(asker), path, target)
