"""All that a lookup may ask of the tree and the build. A result stands while the answers are the same."""

import os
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
from piclint.project.database import Database
from piclint.project.discovery import repository_top
from piclint.project.files import is_within
from piclint.project.tree import Tree


@dataclass(eq=False)
class Knowledge:
    """What has been found out about some trees. An editor keeps it from one check to the next."""

    unsaved: Mapping[str, str]
    store: Store | None = None
    searches: dict[object, TreeSearch] = field(default_factory=dict)
    readings: dict[tuple[str, Build, str, bool], Reading] = field(default_factory=dict)

    def search(self, tops: tuple[str, ...], database: Database | None) -> TreeSearch:
        key = tops, database
        if key not in self.searches:
            self.searches[key] = TreeSearch(tops, database, self.unsaved, self.store)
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
        self._configuration = configuration
        self._tops = cache(self._find_tops)
        self._project_of = cache(project_of)
        self._ways = cache(
            lambda project, path, *targets: ways_of(path, project, configuration.settings(path), *targets)
        )

    def __reduce__(self) -> tuple[object, ...]:
        """A worker process finds out for itself."""
        known = Knowledge(self.known.unsaved, self.known.store)
        return Facts, (known, self._configuration, self._project_of.__wrapped__)

    def search(self, asker: str) -> TreeSearch:
        project = self._project_of(asker)
        return self.known.search(self._tops(project), project.database)

    def _find_tops(self, project: Project) -> tuple[str, ...]:
        """The outermost first, so that a file beside a licence of its own sees the whole tree."""
        own, here = project.tree.top, Tree(os.getcwd())
        settings = self._configuration.nearest(own)
        tops = {own, repository_top(own), settings and settings.folder, here.top if here.is_marked else None}
        return tuple(sorted((top for top in tops if top and is_within(own, top)), key=len))

    def clues(self, asker: str, query: Query) -> Clues:
        return self.search(asker).clues(query, besides=asker)

    def may_define_itself(self, asker: str, query: Query) -> bool:
        own = self.search(asker).clues(query).get(asker)
        return own is not None and own.defines

    def is_whole(self, asker: str) -> bool:
        return self.search(asker).is_whole

    def ways(self, asker: str, path: str, stated: str, target: str) -> tuple[Way, ...] | None:
        return self._ways(self._project_of(asker), path, stated, target)
